// Package flow decides what a session may do under an appa.toml, given what it
// has read. It implements OpenAPPA's policy version 2, on the labels of package
// label.
//
// Start with [Engine.Propose]. The package has no network, database or clock:
// state comes in as a [Family] and everything else through [Externals]. No
// event ever loosens a label, and a family's size does not depend on how many
// calls it has made.
package flow

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// Engine applies a policy to the events of one session, changing Family as it
// goes. It is cheap to make, and not safe for concurrent use.
type Engine struct {
	Policy    *Policy
	Externals Externals
	Family    *Family
	// Child names the subagent whose events these are; empty is the root.
	Child string
	// ControlName is what the model calls the control tool; empty is Claude Code's name.
	ControlName string
	// AcceptNarrowing releases a call whose only offer is plain acceptance.
	AcceptNarrowing bool
	// Spell, if set, gives the texts that selectors see in place of some of a
	// call's arguments. A condition holds if any one of them meets it.
	Spell func(tool string, arguments map[string]any) map[string][]string
}

// Spawn says how many subagents a call starts.
type Spawn uint8

// The agent, not the policy, knows which tools spawn.
const (
	NoSpawn Spawn = iota
	SpawnOne
	SpawnMany
)

// Call is a proposed tool call.
type Call struct {
	ID        string // empty if the agent gives none
	Tool      string // canonical id
	Name      string // the agent's spelling, for the model; empty is Tool
	Arguments jsontext.Value
	Cwd       string
	Spawn     Spawn
}

// withSession runs decide on the engine's session. A subagent that the agent does not
// isolate has no label of its own, and counts as the root.
func (e *Engine) withSession(decide func(*session) Decision) Decision {
	s := e.Family.session(e.Child)
	if s == nil && !e.Policy.ContextControl {
		s = e.Family.Root
	}
	if s == nil {
		return Decision{Kind: Refuse, Text: fmt.Sprintf("subagent %.64q was not started by a released call", e.Child)}
	}
	decision := decide(s)
	for s != nil && s.Child != nil && s.Child.Unchecked {
		s = e.Family.propagateLabel(s)
	}
	return decision
}

// Prompt marks the start of a turn.
func (e *Engine) Prompt() Decision {
	if s := e.Family.session(e.Child); s != nil {
		s.Prompted = len(s.Open) > 0
	}
	return Decision{Kind: Ack}
}

// EndTurn closes the session's open calls as indeterminate.
func (e *Engine) EndTurn() Decision {
	if s := e.Family.session(e.Child); s != nil {
		e.Family.closeOpen(s)
	}
	return Decision{Kind: Ack}
}
