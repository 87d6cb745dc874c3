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

// HasOpened reports whether a session is on record.
func (g *Guard) HasOpened(id string) (bool, error) {
	_, found, err := state.Inheritances.Get(g.Store, id)
	return found, err
}

// TakeLabelsOf has a running session count as having read what others have, since it has loaded their conversation.
func (s *Session) TakeLabelsOf(origins []string) error {
	for _, origin := range origins {
		if err := s.takeLabelOf(origin); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) takeLabelOf(origin string) error {
	if s.IsWatched() {
		return hint.Errorf("this session has loaded another's conversation, and cannot take over its appa label").
			With("start a new session, or resume the other one")
	}
	isKnown, err := s.guard.HasOpened(origin)
	if err != nil {
		return err
	}
	if !isKnown {
		return s.GiveUpOnOrigin()
	}
	from, _, err := state.Labels.Get(s.guard.Store, origin)
	if err != nil {
		return err
	}
	tx := s.begin()
	defer tx.end()
	cause := store.Entry{Summary: "the conversation of session " + origin}
	if err := tx.stageLowering(from.Label, cause, false); err != nil {
		return err
	}
	return tx.commit()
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
