package guard

import (
	"errors"
	"slices"

	"picket/internal/core/rule"
	"picket/internal/store"
)

// Answer is what came of a [Question].
type Answer struct {
	Question string `json:"question"` // the question's id
	Choice   Choice `json:"choice"`
	Note     string `json:"note,omitempty"` // the person's word to the model, with No
}

// Choice is how an ask was settled.
type Choice string

// What a person can choose.
const (
	Once       Choice = "once"
	ForSession Choice = "session"
	Always     Choice = "always" // write an exception to the user's policy
	No         Choice = "no"
)

// What an agent reports in place of a person's choice.
const (
	timedOut    Choice = "timeout"
	dialogError Choice = "error"
	aborted     Choice = "abort"
	changed     Choice = "changed" // the arguments changed after they were judged
)

// What settles an ask without a dialog.
const (
	noDialog      Choice = "no-dialog"
	approved      Choice = "approval"
	trustedParent Choice = "trusted-parent"
)

func (c Choice) allows() bool { return c == Once || c == ForSession || c == Always }

type settlement struct {
	outcome  Outcome
	by       Choice
	question *Question
}

// settle turns a verdict into an outcome, and adds to change any approval that
// comes of it.
func (s *Session) settle(j *judgement, change *store.Change) (settlement, error) {
	if j.Answer != nil && !j.Answer.Choice.allows() {
		return settlement{outcome: Block, by: refusedBy(j.Answer.Choice)}, nil
	}
	switch j.ruling.Verdict {
	case rule.Allow:
		return settlement{outcome: Run}, nil
	case rule.Never:
		return settlement{outcome: Block}, nil
	}
	distrustsParent := func(m rule.Match) bool { return !slices.Contains(m.Rule.TrustedParents, j.Parent) }
	if j.Parent != "" && !slices.ContainsFunc(j.ruling.Matches, distrustsParent) {
		return settlement{outcome: Run, by: trustedParent}, nil
	}

	held, err := s.approvals()
	if err != nil {
		return settlement{}, err
	}
	// An answer to another question, as after an edit to the policy, approves nothing.
	if j.Answer != nil && j.Answer.Question == s.questionID(j) {
		change.Sync = true
		if j.onceOnly() {
			return settlement{outcome: Run, by: Once}, nil
		}
		if j.Answer.Choice == Always {
			return settlement{outcome: Run, by: Always}, s.except(j)
		}
		if granted, lasts := j.approval(j.Answer.Choice, s.guard.Now()); lasts {
			change.States = append(change.States, s.keep(append(held, granted)))
		}
		return settlement{outcome: Run, by: j.Answer.Choice}, nil
	}
	scope := j.scope()
	if !j.onceOnly() && slices.ContainsFunc(held, func(a Approval) bool { return a.Scope == scope }) {
		return settlement{outcome: Run, by: approved}, nil
	}
	if !j.CanAsk {
		return settlement{outcome: Block, by: noDialog}, nil
	}
	return settlement{outcome: Ask, question: s.question(j)}, nil
}

// except writes the exceptions that the dialog showed. The record comes first,
// since the policy must never be looser than the journal says.
func (s *Session) except(j *judgement) error {
	exceptions := j.policy.Except(j.ruling.Matches)
	if exceptions == nil {
		return errors.New("no exception can cover this call")
	}
	entry := store.Entry{Kind: "exception", Summary: "a person chose always, for " + j.ruleNames()}
	if err := s.record(store.Change{Entries: []store.Entry{entry}, Sync: true}); err != nil {
		return err
	}
	return exceptions.Append()
}

func refusedBy(choice Choice) Choice {
	if slices.Contains([]Choice{No, timedOut, aborted, changed}, choice) {
		return choice
	}
	return dialogError
}
