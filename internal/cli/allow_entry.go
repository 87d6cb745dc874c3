package cli

import (
	"fmt"
	"strconv"
	"strings"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/cli/why"
	"picket/internal/store"
)

// kindEntry is the form of `picket allow` that takes its lines from the journal.
const kindEntry = "entry"

func allowEntry(id string) error {
	a, err := newAllower(true, "")
	if err != nil {
		return err
	}
	var entry store.Entry
	err = withStore(func(db *store.Store) (err error) {
		entry, err = findEntry(db, id)
		return err
	})
	if err != nil {
		return err
	}
	explainer := why.New(a.edit.Where)
	edit := explainer.Edit(entry)
	switch {
	case explainer.Way(entry).Allowed:
		say("Your policy allows entry %d already.", entry.Seq)
		return nil
	case edit == nil:
		return hint.Errorf("no line of policy would allow just entry %d", entry.Seq).
			With("`picket why %d` says what you can do", entry.Seq)
	}
	a.edit = *edit
	say("Entry %d: %s", entry.Seq, strings.TrimSpace(entry.Tool+" "+why.Subject(entry)))
	say("These lines would be added to %s:", edit.Path())
	fmt.Printf("\n%s\n\n", display.Block(strings.TrimSpace(edit.Lines()), ""))
	if !confirm("Add them?") {
		say("Nothing was changed.")
		return errFound
	}
	if _, err := a.amend(fmt.Sprintf("a person allowed entry %d", entry.Seq)); err != nil {
		return err
	}
	say("Added. `picket allow --list` shows what your file allows.")
	return nil
}

// findEntry takes an id as a person types it.
func findEntry(db *store.Store, id string) (found store.Entry, err error) {
	const repair = "`picket log` shows each entry's id at the start of its line"
	seq, err := strconv.ParseInt(strings.TrimPrefix(strings.TrimSpace(id), "#"), 10, 64)
	if err != nil || seq < 1 {
		return found, hint.Errorf("%q is not the id of an entry", id).With(repair)
	}
	err = db.After(seq-1, func(entry store.Entry) bool {
		found = entry
		return false
	})
	if err == nil && found.Seq != seq {
		return found, hint.Errorf("the journal has no entry %d", seq).With(repair)
	}
	return found, err
}
