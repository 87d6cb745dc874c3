package guard

import (
	"slices"

	"picket/internal/base/hint"
	"picket/internal/core/label"
	"picket/internal/guard/state"
	"picket/internal/store"
)

// An agent with hooks says that a session is a fork, and may name the origin only later.
// Once it has, the session is opened again with [Opening.ForkOf].

// LacksOrigin reports whether the session is a fork that has not yet taken its origin's label.
func (s *Session) LacksOrigin() (bool, error) { return s.guard.lacksOrigin(s.id, s.inherited) }

func (g *Guard) lacksOrigin(id string, inherited state.Inheritance) (bool, error) {
	if !inherited.Forked {
		return false, nil
	}
	_, hasLabel, err := state.Labels.Get(g.Store, id)
	return !hasLabel, err
}

// NearestOrigin returns the last of a fork's origins that does not lack its own, or "".
func (g *Guard) NearestOrigin(ids []string) (string, error) {
	for _, id := range slices.Backward(ids) {
		inherited, _, err := state.Inheritances.Get(g.Store, id)
		if err != nil {
			return "", err
		}
		if lacks, err := g.lacksOrigin(id, inherited); err != nil || !lacks {
			return id, err
		}
	}
	return "", nil
}

// GiveUpOnOrigin has a fork count as having read both outside text and secrets.
func (s *Session) GiveUpOnOrigin() error {
	if s.IsWatched() {
		return hint.Errorf("this session is a fork, and its origin's appa label cannot be found").
			With("start a new session")
	}
	const suspicious label.Rank = 1
	self, err := label.ParseAudience([]string{"self"})
	if err != nil {
		return err
	}
	tx := s.begin()
	defer tx.end()
	cause := store.Entry{Summary: "a fork whose origin is unknown"}
	if err := tx.stageLowering(label.Label{Trust: suspicious, Audience: self}, cause, false); err != nil {
		return err
	}
	return tx.commit()
}
