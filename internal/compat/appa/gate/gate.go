// Package gate puts sessions under an appa.toml. Start with [Plugin], which makes
// it one of the guard's gates, or with [NewRuntime] for OpenAPPA's own protocol.
// The guard knows nothing of this package.
package gate

import (
	"cmp"
	"errors"
	"strings"

	"picket/internal/base/display"
	"picket/internal/base/strictjson"
	"picket/internal/compat/appa/flow"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/guard"
	"picket/internal/store"
)

// name is the gate's, in an opening, in stored state and in the journal.
const name = "appa"

// Hear puts a call to the session's appa.toml. A release takes effect only if the
// call runs, so no approval is spent on one that the person refuses.
func (s *Session) Hear(c *guard.Case) (guard.Opinion, error) {
	alreadyStopped := c.Ruling.Verdict == rule.Never || c.Declined()
	if alreadyStopped || s.gatedBy() == "" {
		return guard.Opinion{}, nil
	}
	arguments, err := strictjson.Marshal(c.Args)
	if err != nil {
		return guard.Opinion{}, err
	}
	family, err := s.lockFamily()
	if errors.Is(err, errNoPolicy) {
		return withoutPolicy(), nil
	}
	if err != nil {
		return guard.Opinion{}, err
	}

	proposed := false
	defer func() {
		if !proposed { // a panic, which the daemon outlives
			family.unlock()
		}
	}()
	answer := family.engine.Propose(flow.Call{
		ID:        c.Request.ID,
		Tool:      appaTool(c.Tool.Name),
		Name:      display.Line(c.Tool.Name),
		Arguments: arguments,
		Cwd:       s.session.Cwd(),
	})
	proposed = true
	if !releases(answer) {
		if s.launch.NoControlTool && strings.Contains(answer.Text, controlTool) {
			answer.Text += "\nThis agent lacks " + controlTool + ", so no offer can be taken. Tell the user."
		}
		return family.objection(answer), nil
	}
	stage := func(entry *store.Entry, change *store.Change) error {
		if entry.Outcome != string(guard.Run) {
			return nil
		}
		if c.Tool.Source() == call.Extension { // it may be the tool that steers a subagent
			family.Family.HandDown(family.engine.Child)
		}
		return family.stage(change, *entry)
	}
	return guard.Opinion{Watch: answer.Kind == flow.Release, Stage: stage, Release: family.unlock}, nil
}

func releases(answer flow.Decision) bool {
	return answer.Kind == flow.Release || answer.Kind == flow.PassControl
}

// objection stores the family even so, since the offers are in it.
func (f *lockedFamily) objection(answer flow.Decision) guard.Opinion {
	stage := func(entry *store.Entry, change *store.Change) error {
		cause := *entry
		*entry = withAnswer(*entry, answer)
		return f.stage(change, cause)
	}
	return guard.Opinion{Objections: objectionsOf(answer), Stage: stage, Release: f.unlock}
}

func withoutPolicy() guard.Opinion {
	const why = "OpenAPPA is on, and its policy is missing or does not load"
	answer := flow.Decision{
		Why:  why,
		Text: why + ". Tell the user: /appa names the cause, and /appa off switches it off.",
	}
	stage := func(entry *store.Entry, _ *store.Change) error {
		*entry = withAnswer(*entry, answer)
		return nil
	}
	return guard.Opinion{Objections: objectionsOf(answer), Stage: stage}
}

func objectionsOf(answer flow.Decision) []rule.Objection {
	objection := rule.Object(name, rule.Never, cmp.Or(answer.Why, answer.Text))
	objection.Place = answer.Rule
	objection.Refusal = answer.Text
	if answer.Kind != flow.Deny {
		objection.Refusal = "[appa] Refused: " + answer.Text
	}
	return []rule.Objection{objection}
}

// Watches implements [guard.Plugin].
func (s *Session) Watches() bool { return s.gatedBy() != "" }

// Done decides the result of a call that was released.
func (s *Session) Done(result guard.Result) (guard.Shown, error) {
	entry, err := s.session.ResultEntry(result)
	if err != nil {
		return guard.Shown{}, err
	}
	family, err := s.lockFamily()
	if err != nil {
		return guard.Shown{}, err
	}
	defer family.unlock()

	outcome := flow.Success
	if result.Failed {
		outcome = flow.Failure
	}
	answer := family.engine.Admit(flow.Result{
		CallID:  result.Call,
		Tool:    appaTool(result.Tool),
		Vouched: true,
		Outcome: outcome,
		Body:    *result.Text,
	})
	entry.Rules = rulesOf(answer)
	if answer.Kind == flow.Ack {
		return guard.Shown{}, s.commit(family.family, entry)
	}
	shown := guard.Shown{Text: &answer.Text, Failed: result.Failed}
	if answer.Kind != flow.Replace && answer.Kind != flow.Deliver {
		shown = guard.Shown{Text: new("[appa] the tool result was withheld: " + answer.Text), Failed: true}
	}
	return shown, s.commit(family.family, entry, withAnswer(entry, answer))
}

// EndTurn gives up on the calls whose results never came.
func (s *Session) EndTurn() error {
	if s.gatedBy() == "" {
		return nil
	}
	family, err := s.lockFamily()
	if errors.Is(err, errNoPolicy) {
		return nil // no call was released
	}
	if err != nil {
		return err
	}
	defer family.unlock()
	family.engine.EndTurn()
	return s.commit(family.family, store.Entry{})
}
