// Package all lists the agents that Picket guards. Importing it also tells
// package policy about their files.
package all

import (
	"picket/internal/agent"
	"picket/internal/agent/claude"
	"picket/internal/agent/codex"
	"picket/internal/agent/gemini"
	"picket/internal/agent/pi"
	"picket/internal/base/hint"
	"picket/internal/policy"
)

// Adapters returns every agent, in the order in which people see them.
func Adapters() []agent.Adapter {
	return []agent.Adapter{
		pi.Adapter{},
		claude.Adapter{},
		codex.Adapter{},
		gemini.Adapter{},
	}
}

func init() {
	for _, adapter := range Adapters() {
		policy.RegisterAgent(adapter.Files)
	}
}

// OfKind returns the agents that implement an interface, such as [agent.Hooked].
func OfKind[Kind agent.Adapter]() []Kind {
	var found []Kind
	for _, adapter := range Adapters() {
		if kind, ok := adapter.(Kind); ok {
			found = append(found, kind)
		}
	}
	return found
}

// IDs returns the ids of the agents of a kind.
func IDs[Kind agent.Adapter]() []string {
	var ids []string
	for _, adapter := range OfKind[Kind]() {
		ids = append(ids, adapter.Info().ID)
	}
	return ids
}

// Find returns the agent of a kind that has the id.
func Find[Kind agent.Adapter](id string) (Kind, error) {
	for _, adapter := range OfKind[Kind]() {
		if adapter.Info().ID == id {
			return adapter, nil
		}
	}
	var none Kind
	return none, hint.Errorf("unknown agent %q", id).With("%s", hint.Choose(id, IDs[Kind]()))
}
