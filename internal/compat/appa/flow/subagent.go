package flow

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
)

type spawn struct {
	Binding string `json:"binding"`
	Parent  string `json:"parent,omitempty"`
	Terms   terms  `json:"terms"`
}

// subagent is what a subagent has beyond any other session.
type subagent struct {
	spawn
	// Crossed is the digest of the last answer that passed the check.
	Crossed string `json:"crossed,omitempty"`
	// Unchecked marks a child whose words the agent cannot hold back. What it
	// reads lowers its parent's label at once.
	Unchecked bool `json:"unchecked,omitzero"`
}

func (f *Family) checkSubagents(call proposal) error {
	isSingle := func(waiting spawn) bool { return !waiting.Terms.Many }
	if call.Spawn == SpawnOne && slices.ContainsFunc(f.Spawns, isSingle) {
		return errors.New("another subagent has not started yet; propose this call again once it has")
	}
	for _, child := range f.Children {
		if child.Child.Unchecked {
			continue
		}
		namesTranscript := bytes.Contains(call.Arguments, []byte("agent-"+child.ID+".jsonl"))
		namesOutput := bytes.Contains(call.Arguments, []byte("/"+child.ID+".output"))
		if namesTranscript || namesOutput {
			return errors.New("this call names a subagent's transcript; only its checked answer may come back")
		}
	}
	return nil
}

func (f *Family) expectChild(parent *session, t terms) (binding string) {
	binding = f.id(f.nextSerial(), "spawn")
	f.Spawns = appendBounded(f.Spawns, spawn{Binding: binding, Parent: parent.ID, Terms: t}, maxPending)
	return binding
}

// StartChild opens or resumes the engine's subagent, at its parent's present
// label. Binding may be empty: the waiting spawn is meant, else the last workflow.
func (e *Engine) StartChild(binding string) Decision {
	if !e.Policy.ContextControl {
		return Decision{Kind: Ack}
	}
	f := e.Family
	child := f.session(e.Child)
	if child == f.Root {
		return Decision{Kind: Refuse, Text: "a subagent needs an id"}
	}
	if child == nil {
		i := f.findSpawn(binding)
		if i < 0 {
			return Decision{Kind: Refuse, Text: "no released call is waiting for a subagent to start"}
		}
		child = &session{ID: e.Child, Child: &subagent{spawn: f.Spawns[i]}}
		if !f.Spawns[i].Terms.Many {
			f.Spawns = slices.Delete(f.Spawns, i, i+1)
		}
		f.addChild(child)
	}
	parent := f.session(child.Child.Parent)
	if parent == nil {
		return Decision{Kind: Refuse, Text: "the subagent's parent is no longer known"}
	}
	child.admit(parent.Label)
	child.Child.Terms.Floor = child.Child.Terms.Floor.Admit(parent.Label)
	return Decision{Kind: Context, Text: e.termsText(child.Child.Terms)}
}

func (f *Family) findSpawn(binding string) int {
	found := -1
	for i, waiting := range f.Spawns {
		if waiting.Binding == binding || binding == "" && !waiting.Terms.Many {
			return i
		} else if binding == "" {
			found = i
		}
	}
	return found
}

func (f *Family) addChild(child *session) {
	if len(f.Children) == maxChildren {
		oldest := f.Children[0]
		f.closeOpen(oldest)
		for _, orphan := range slices.Concat(f.Children, []*session{child}) {
			if orphan.Child.Unchecked && orphan.Child.Parent == oldest.ID {
				orphan.Child.Parent = oldest.Child.Parent
			}
		}
	}
	f.Children = appendBounded(f.Children, child, maxChildren)
}

// propagateLabel meets a child's label into its parent's, or the root's if the parent is forgotten.
func (f *Family) propagateLabel(child *session) (parent *session) {
	parent = cmp.Or(f.session(child.Child.Parent), f.Root)
	parent.admit(child.Label)
	return parent
}

// Join adds a subagent that no spawn announced and whose answer is not checked,
// unless it is known already. It starts at its parent's label.
func (f *Family) Join(child, parent string) {
	if f.session(child) == nil {
		from := cmp.Or(f.session(parent), f.Root)
		unchecked := &subagent{spawn: spawn{Parent: from.ID}, Unchecked: true}
		f.addChild(&session{ID: child, Label: from.Label, Child: unchecked})
	}
}

// HandDown meets a session's label into those of its subagents, which it may
// be about to speak to.
func (f *Family) HandDown(parent string) {
	for _, child := range f.Children {
		if from := f.session(parent); from != nil && child.Child.Parent == parent {
			child.admit(from.Label)
		}
	}
}
