package guard

import (
	"fmt"
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/core/action"
	"picket/internal/core/label"
	"picket/internal/core/rule"
	"picket/internal/policy"
	"picket/internal/store"
)

// storedLabel is Picket's own label of one session. It never expires: a session
// that came back clean would have been loosened.
type storedLabel struct {
	Label   label.Label `json:"label,omitzero"`
	Lowered []lowering  `json:"lowered,omitempty"`
	// Handed is the label as it stood when the session could last have spoken
	// to its subagents.
	Handed label.Label `json:"handed,omitzero"`
	// Root is set for a subagent, whose appa label is kept with that session's.
	Root string `json:"root,omitempty"`
}

// lowering says which call made a label stricter.
type lowering struct {
	Call string `json:"call"`
	To   string `json:"to"`
}

const maxLowerings = 8

func labelKey(session string) string { return "label/" + session }

func (g *Guard) storedLabel(session string) (stored storedLabel, err error) {
	_, err = g.Store.State(labelKey(session), &stored)
	return stored, err
}

// Label is what the session has read, by the rules of picket.toml.
func (s *Session) Label() (label.Label, error) {
	own, err := s.guard.storedLabel(s.id)
	if err != nil || s.parent == "" {
		return own.Label, err
	}
	parent, err := s.guard.storedLabel(s.parent)
	return own.Label.Admit(parent.Handed), err
}

// inheritLabel starts a fork, or a subagent, with all that its origin has read.
// A fork takes it once: the two are independent afterwards.
func (s *Session) inheritLabel(forkOf string) error {
	if s.parent == "" && forkOf == "" {
		return nil
	}
	s.guard.lowering.Lock()
	defer s.guard.lowering.Unlock()
	var own storedLabel
	known, err := s.guard.Store.State(labelKey(s.id), &own)
	if known || err != nil {
		return err
	}
	for _, origin := range []string{forkOf, s.parent} {
		from, err := s.guard.storedLabel(origin)
		if err != nil {
			return err
		}
		if met := own.Label.Admit(from.Label); !met.Equal(own.Label) {
			own.Label, own.Lowered = met, from.Lowered
		}
	}
	if s.parent != "" {
		own.Root = s.root()
	}
	return s.record(store.Change{States: []store.State{{Key: labelKey(s.id), Value: own}}, Sync: own.Lowered != nil})
}

// root is the first session of the family that this one belongs to.
func (s *Session) root() string { return append(slices.Clip(s.inherited.Ancestors), s.id)[0] }

// lowerLabel applies the deltas of a call that is about to run. That is before
// its result exists, so no crash can come between reading and lowering. Pi
// cannot hold back what a subagent says, so its ancestors are lowered with it.
func (s *Session) lowerLabel(j *judgement) error {
	current, cause := j.lowered()
	handsDown := j.Tool.Source() == rule.Extension && !current.Equal(label.Label{}) // such as the tool that steers a subagent
	if current.Equal(j.label) && !handsDown {
		return nil
	}
	return s.lowerTo(current, cause, handsDown)
}

// lowered returns the label once the call has run, and the cause of any change.
func (j *judgement) lowered() (label label.Label, cause store.Entry) {
	label, tool := j.label, journalName(j.arguments.scanner, j.Tool.Name)
	cause = store.Entry{Call: journalName(j.arguments.scanner, j.ID), Tool: tool, Digest: j.digest}
	for _, source := range j.ruling.Sources {
		if met := label.Admit(source.Rule.Contract.Delta); !met.Equal(label) {
			label, cause.Rules = met, append(cause.Rules, store.RuleRef{ID: source.Rule.Name(), Place: source.Rule.Place})
			cause.Summary = strings.TrimSpace(cause.Summary + " " + describeSource(source))
		}
	}
	return label, cause
}

func (s *Session) lowerTo(current label.Label, cause store.Entry, handsDown bool) error {
	tool := cause.Tool
	s.guard.lowering.Lock()
	defer s.guard.lowering.Unlock()
	var change store.Change
	for _, id := range slices.Backward(append(slices.Clip(s.inherited.Ancestors), s.id)) {
		stored, err := s.guard.storedLabel(id)
		if err != nil {
			return err
		}
		before, handed := stored.Label, stored.Handed
		if stored.Label = before.Admit(current); handsDown && id == s.id {
			stored.Handed = stored.Label
		}
		if !stored.Label.Equal(before) {
			chain := label.DefaultChain()
			stored.Lowered = noteLowering(stored.Lowered, cause, chain.Describe(stored.Label))
			entry := loweringEntry(cause, "the label", chain, before, stored.Label, ruledOut(s.policy.Current(), stored.Label))
			entry.Agent, entry.Session, entry.Project, entry.Label = s.agent, id, s.project, chain.Describe(stored.Label)
			change.Entries = append(change.Entries, entry)
		} else if stored.Handed.Equal(handed) {
			continue
		}
		change.States, change.Sync = append(change.States, store.State{Key: labelKey(id), Value: stored}), true
		cause.Tool = "a subagent's " + tool
	}
	if change.States == nil {
		return nil
	}
	return s.guard.Record(change)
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
func ruledOut(current *policy.Policy, label label.Label) (names []string) {
	for _, r := range slices.Concat(current.BuiltIn.Rules(), current.Rules.Rules()) {
		if r.Contract != nil && r.Contract.Unmet(label) != "" {
			names = append(names, r.Name())
		}
	}
	return names
}

func noteLowering(earlier []lowering, cause store.Entry, to string) []lowering {
	call := strings.TrimSpace(cause.Tool + " " + cause.Summary)
	if cause.Call != "" {
		call += ", call " + cause.Call
	}
	for _, r := range cause.Rules {
		call += fmt.Sprintf(", by %s at %s", r.ID, r.Place)
	}
	// The first lowerings say the most, so it is the last that gives way.
	return append(earlier[:min(len(earlier), maxLowerings-1)], lowering{Call: call, To: display.Clip(to, maxTargetChars, 1)})
}

func loweringEntry(cause store.Entry, whose string, chain label.Chain, from, to label.Label, ruledOut []string) store.Entry {
	summary := fmt.Sprintf("%s lowered %s: %s → %s", cause.Summary, whose, chain.Describe(from), chain.Describe(to))
	if len(ruledOut) > 0 {
		summary += "; that rules out " + listSome(ruledOut)
	}
	return store.Entry{
		Kind: "label", Agent: cause.Agent, Session: cause.Session, Call: cause.Call, Tool: cause.Tool, Digest: cause.Digest, Rules: cause.Rules,
		Summary: display.Clip(strings.TrimSpace(summary), 1000, 1),
	}
}

func listSome(names []string) string {
	const shown = 6
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
