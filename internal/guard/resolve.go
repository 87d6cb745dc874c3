package guard

import (
	"errors"
	"slices"

	"picket/internal/confine/hosts"
	"picket/internal/core/rule"
	"picket/internal/store"
)

// Answer is what came of a [Question].
type Answer struct {
	Question string `json:"question"` // the question's id
	Choice   Choice `json:"choice"`
	Note     string `json:"note,omitempty"` // the person's word to the model, with No
}

// Choice is how an ask was resolved.
type Choice string

// What a person can choose.
const (
	Once       Choice = "once"
	ForSession Choice = "session"
	Always     Choice = "always" // write lines for this project to the user's policy
	No         Choice = "no"
)

// What an agent reports in place of a person's choice.
const (
	timedOut    Choice = "timeout"
	dialogError Choice = "error"
	aborted     Choice = "abort"
	changed     Choice = "changed" // the arguments changed after they were judged
)

// What resolves an ask without a dialog.
const (
	noDialog       Choice = "no-dialog"
	approved       Choice = "approval"
	trustedParent  Choice = "trusted-parent"
	refusedBefore  Choice = "refused-before" // the person has said no to this host
	tooManyDialogs Choice = "too-many-dialogs"
	unfulfilled    Choice = "obligation" // one failed, after the call had been allowed
)

func (c Choice) allows() bool {
	lasts, _ := c.split()
	return lasts == Once || lasts == ForSession || lasts == Always
}

type resolution struct {
	outcome  Outcome
	by       Choice
	answer   Choice // the yes that the person gave just now, with its reach
	question *Question
}

// resolve turns a verdict into an outcome, and adds to tx any approval that is
// granted or spent.
func (tx *transaction) resolve(c *Case) (resolution, error) {
	switch {
	case c.Declined():
		return resolution{outcome: Block, by: c.Request.Answer.Choice.Refusal()}, tx.stageRefusal(c)
	case c.Ruling.Verdict == rule.Never:
		return resolution{outcome: Block}, nil
	case c.Ruling.Verdict == rule.Allow:
		return resolution{outcome: Run}, nil
	case c.underTrustedParent():
		return resolution{outcome: Run, by: trustedParent}, nil
	}

	approvals, err := tx.session.approvals()
	if err != nil {
		return resolution{}, err
	}
	if c.dropApproved(approvals) {
		return resolution{outcome: Run, by: approved}, nil
	}
	answer, err := tx.answerTo(c)
	if err != nil {
		return resolution{}, err
	}
	switch {
	case answer != nil && c.onceOnly():
		tx.Sync = true
		return resolution{outcome: Run, by: Once, answer: answer.Choice}, nil
	case answer != nil:
		lasts, _ := answer.Choice.split()
		return resolution{outcome: Run, by: lasts, answer: answer.Choice}, tx.grant(c, answer.Choice)
	case c.coveredBy(approvals):
		return resolution{outcome: Run, by: approved}, nil
	case c.Request.Asking == CannotAsk:
		return resolution{outcome: Block, by: noDialog}, nil
	case c.triesNewHost() && hasScope(approvals, c.refusedScope()):
		return resolution{outcome: Block, by: refusedBefore}, nil
	case c.Request.Connection != nil && c.Request.Connection.Asked >= maxConnectionDialogs:
		return resolution{outcome: Block, by: tooManyDialogs}, nil
	}
	return resolution{outcome: Ask, question: c.question()}, nil
}

// underTrustedParent reports whether every objection is waived under the tool that the call is nested in.
func (c *Case) underTrustedParent() bool {
	parent := c.Request.Parent
	stands := func(o rule.Objection) bool { return o.Rule == nil || !slices.Contains(o.Rule.TrustedParents, parent) }
	return parent != "" && !slices.ContainsFunc(c.Ruling.Objections, stands)
}

// answerTo returns a person's yes to this very question, or nil. An answer to
// another question, as after an edit to the policy, approves nothing.
func (tx *transaction) answerTo(c *Case) (*Answer, error) {
	if c.Request.Asking == AskHeld || c.Request.Asking == AskDelegated {
		return tx.spendHeldAnswer(c)
	}
	answer := c.Request.Answer
	if answer == nil || answer.Question != c.questionID() {
		return nil, nil
	}
	return answer, nil
}

// grant stages what a yes allows beyond this call.
func (tx *transaction) grant(c *Case, choice Choice) error {
	tx.Sync = true
	lasts, reach := choice.split()
	now := tx.session.guard.Now()
	switch {
	case lasts == Always:
		return c.obligeEdit(reach)
	case lasts == ForSession:
		return tx.keep(c.sessionApprovals(reach, now)...)
	case c.window() > 0:
		approval := c.approval(now)
		approval.Expires = now.Add(c.window())
		return tx.keep(approval)
	}
	return nil
}

// obligeEdit makes it an obligation to write the lines that the dialog showed.
func (c *Case) obligeEdit(reach hosts.Reach) error {
	edit := c.proposalFor(reach)
	if edit == nil {
		return errors.New("no line of policy can cover this call")
	}
	s := c.session
	entry := store.Entry{
		Agent:   s.agent,
		Session: s.id,
		Project: s.project,
		Summary: "a person chose always, for " + c.ruleNames(),
	}
	c.obligations = append(c.obligations, func() error {
		_, err := s.guard.History.Amend(edit, entry)
		return err
	})
	return nil
}

// Refusal returns the word that the journal has for a choice that stops a call.
func (c Choice) Refusal() Choice {
	if slices.Contains([]Choice{No, timedOut, aborted, changed}, c) {
		return c
	}
	return dialogError
}
