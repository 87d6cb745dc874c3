package why

import (
	"slices"

	"picket/internal/store"
)

// The entries of one command lie close together. Looking only so far keeps a long journal quick.
const nearby = 20_000

// Story is an entry with those that bear on it.
type Story struct {
	Entry   store.Entry
	Last    store.Entry   // says what became of it, and may be Entry itself
	Command *store.Entry  // the command that a hand-off was part of
	Beside  []store.Entry // what else was stopped in the same command before, the latest first
	Lowered *store.Entry  // after which the session had read what a rule minds
}

// Follow reads an entry's story.
func Follow(db *store.Store, entry store.Entry) (Story, error) {
	story := Story{Entry: entry, Last: entry}
	for _, look := range []func(*store.Store) error{story.findLast, story.findCommand, story.findLowering} {
		if err := look(db); err != nil {
			return story, err
		}
	}
	return story, nil
}

// Within is the command that a connection or a hand-off was part of, or "".
func (s *Story) Within() string {
	switch {
	case s.Entry.Sandbox == connection:
		return firstLine(Command(s.Entry))
	case s.Entry.Sandbox == handOff && s.Command != nil:
		return Subject(*s.Command)
	}
	return ""
}

// findLast goes by the arguments, since a held call comes again under another id.
func (s *Story) findLast(db *store.Store) error {
	if !FateOf(s.Entry).Open {
		return nil
	}
	search := store.Search{
		Clues:  [][]store.Clue{{store.FieldIs("digest", s.Entry.Digest)}},
		After:  s.Entry.Seq,
		Before: s.Entry.Seq + nearby,
	}
	return db.Newest(search, func(later store.Entry) bool {
		fate := FateOf(later)
		isSame := later.Session == s.Entry.Session && later.Digest == s.Entry.Digest
		belongs := later.Call == s.Entry.Call || later.Kind == store.KindAnswer
		isAnswer := fate.Asked && !fate.Open
		if isSame && belongs && isAnswer {
			s.Last = later
		}
		return true
	})
}

func followsCommand(entry store.Entry) bool { return IsMidCommand(entry) || isFailure(entry) }

func (s *Story) findCommand(db *store.Store) error {
	const most = 5
	if !followsCommand(s.Entry) {
		return nil
	}
	search := store.Search{
		Clues:  [][]store.Clue{{store.FieldIs("session", s.Entry.Session)}},
		After:  max(0, s.Entry.Seq-nearby),
		Before: s.Entry.Seq,
	}
	seen := []string{CallOf(s.Entry)}
	return db.Newest(search, func(earlier store.Entry) bool {
		isDecision := earlier.Kind == store.KindCall || earlier.Kind == store.KindSandbox
		if !isDecision || earlier.Session != s.Entry.Session || earlier.Call != s.Entry.Call {
			return true
		}
		if !followsCommand(earlier) {
			s.Command = &earlier
			return false
		}
		isNew := !slices.Contains(seen, CallOf(earlier))
		if isNew && FateOf(earlier).Stopped && len(s.Beside) < most {
			s.Beside = append(s.Beside, earlier)
			seen = append(seen, CallOf(earlier))
		}
		return true
	})
}

func (s *Story) findLowering(db *store.Store) error {
	if !slices.ContainsFunc(s.Entry.Causes, func(cause store.Cause) bool { return cause.Label != "" }) {
		return nil
	}
	search := store.Search{
		Clues:  [][]store.Clue{{store.FieldIs("session", s.Entry.Session)}, {store.FieldIs("kind", store.KindLabel)}},
		Before: s.Entry.Seq,
	}
	lowering, found, err := newest(db, search, func(earlier store.Entry) bool {
		return earlier.Session == s.Entry.Session && earlier.Label != ""
	})
	if found {
		s.Lowered = &lowering
	}
	return err
}
