package guard

import (
	"slices"

	"picket/internal/core/label"
	"picket/internal/guard/state"
	"picket/internal/store"
)

const movedNotice = "This session goes back to before Picket changed its store, and what it had read stayed in the " +
	"other one. It now counts as having read outside text. A new session starts clean."

// takeOver lowers a session whose label, or that of its origin, is in another store.
// Otherwise a move between SQLite and PostgreSQL would make it clean.
func (s *Session) takeOver(forkOf string) error {
	db := s.guard.Store
	for _, id := range slices.Compact([]string{s.id, forkOf, s.parent}) {
		if id == "" {
			continue
		}
		moved, err := db.KeptElsewhere(id, state.Inheritances.Key(id), state.Labels.Key(id))
		if err == nil && moved {
			err = s.lowerForMove()
		}
		if err != nil {
			return err
		}
	}
	return db.Keep(s.id)
}

func (s *Session) lowerForMove() error {
	tx := s.begin()
	defer tx.end()
	const suspicious label.Rank = 1
	cause := store.Entry{Summary: "a change of Picket's store"}
	if err := tx.stageLowering(label.Label{Trust: suspicious}, cause, false); err != nil {
		return err
	}
	if len(tx.Entries) > 0 {
		s.moveUntold.Store(true)
	}
	return tx.commit()
}
