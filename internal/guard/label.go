package guard

import (
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/label"
	"picket/internal/core/rule"
	"picket/internal/guard/state"
	"picket/internal/policy"
	"picket/internal/store"
)

// Label is what the session has read, by the rules of picket.toml.
func (s *Session) Label() (label.Label, error) {
	own, _, err := state.Labels.Get(s.guard.Store, s.id)
	if err != nil || s.parent == "" {
		return own.Label, err
	}
	parent, _, err := state.Labels.Get(s.guard.Store, s.parent)
	return own.Label.Admit(parent.Handed), err
}

// inheritLabel starts a fork, or a subagent, with all that its origin has read.
// A fork takes it once: the two are independent afterwards.
func (s *Session) inheritLabel(forkOf string) error {
	if s.parent == "" && forkOf == "" {
		return nil
	}
	tx := s.begin()
	defer tx.end()
	tx.lock(&s.guard.labelLock)
	own, known, err := state.Labels.Get(s.guard.Store, s.id)
	if known || err != nil {
		return err
	}
	for _, origin := range []string{forkOf, s.parent} {
		from, _, err := state.Labels.Get(s.guard.Store, origin)
		if err != nil {
			return err
		}
		met := own.Label.Admit(from.Label)
		if !met.Equal(own.Label) {
			own.Label = met
			own.Lowered = from.Lowered
		}
	}
	if s.parent != "" {
		own.Root = s.Root()
	}
	tx.write(state.Labels.Put(s.id, own, s.guard.Now()))
	tx.Sync = own.Lowered != nil
	return tx.commit()
}

// stageLabel applies the deltas of a call that is about to run. That is before
// its result exists, so no crash can come between reading and lowering.
func (tx *transaction) stageLabel(c *Case) error {
	after, cause := c.labelAfter()
	// An extension's tool may be the one that steers a subagent.
	handsDown := c.Tool.Source() == call.Extension && !after.Equal(label.Label{})
	if after.Equal(c.Label) && !handsDown {
		return nil
	}
	return tx.stageLowering(after, cause, handsDown)
}

// labelAfter returns the label once the call has run, and the cause of any change.
func (c *Case) labelAfter() (after label.Label, cause store.Entry) {
	after = c.Label
	cause = c.cause()
	for _, source := range c.Ruling.Sources {
		met := after.Admit(source.Rule.Contract.Delta)
		if met.Equal(after) {
			continue
		}
		after = met
		cause.Rules = append(cause.Rules, store.RuleRef{ID: source.Rule.Name(), Place: source.Rule.Place})
		cause.Summary = strings.TrimSpace(cause.Summary + " " + describeSource(source))
	}
	return after, cause
}

// stageLowering lowers the session and its ancestors, since no agent can hold
// back what a subagent says.
func (tx *transaction) stageLowering(to label.Label, cause store.Entry, handsDown bool) error {
	s := tx.session
	tx.lock(&s.guard.labelLock)
	tool := cause.Tool
	for _, id := range slices.Backward(s.lineage()) {
		before, _, err := state.Labels.Get(s.guard.Store, id)
		if err != nil {
			return err
		}
		after := before
		after.Label = before.Label.Admit(to)
		if handsDown && id == s.id {
			after.Handed = after.Label
		}
		lowered := !after.Label.Equal(before.Label)
		if !lowered && after.Handed.Equal(before.Handed) {
			continue
		}
		if lowered {
			step := Lowering{
				Cause:    cause,
				To:       label.DefaultChain().Describe(after.Label),
				RuledOut: ruledOut(s.Policy(), after.Label),
			}
			after.Lowered = step.AppendTo(before.Lowered)
			entry := step.plainEntry()
			entry.Session = id
			entry.Label = step.To
			tx.add(entry)
		}
		tx.write(state.Labels.Put(id, after, s.guard.Now()))
		tx.Sync = true
		cause.Tool = "a subagent's " + tool
	}
	return nil
}

// describeSource is stored, so it names no argument of a program, which could be a secret.
func describeSource(source rule.Match) string {
	if len(source.Actions) == 0 {
		return ""
	}
	a := source.Actions[0]
	if a.Kind == action.Run {
		return "(run " + display.Clip(a.Argv[0], maxTargetChars, 1) + ")"
	}
	return "(" + display.Clip(a.String(), maxTargetChars, 1) + ")"
}

// ruledOut names the rules that ask at this label.
func ruledOut(current *policy.Policy, at label.Label) (names []string) {
	for _, r := range slices.Concat(current.BuiltIn.Rules(), current.Rules.Rules()) {
		if r.Contract != nil && r.Contract.Unmet(at) != "" {
			names = append(names, r.Name())
		}
	}
	return names
}
