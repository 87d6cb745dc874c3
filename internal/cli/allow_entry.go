package cli

import (
	"fmt"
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
		entry, err = why.Find(db, id)
		return err
	})
	if err != nil {
		return err
	}
	explainer := why.New(a.edit.Where)
	edit := explainer.Edit(entry)
	switch {
	case explainer.Way(entry).Allowed:
		say("Your policy allows %s already.", why.ID(entry))
		return nil
	case edit == nil:
		return hint.Errorf("no line of policy would allow just %s", why.ID(entry)).
			With("`picket why %s` says what you can do", why.ID(entry))
	}
	a.edit = *edit
	say("%s: %s", why.ID(entry), describeEntry(entry))
	say("These lines would be added to %s:", edit.Path())
	fmt.Printf("\n%s\n\n", display.Block(strings.TrimSpace(edit.Lines()), ""))
	if !confirm("Add them?") {
		say("Nothing was changed.")
		return errFound
	}
	if _, err := a.amend(fmt.Sprintf("a person allowed %s", why.ID(entry))); err != nil {
		return err
	}
	say("Added. `picket allow --list` shows what your file allows.")
	return nil
}
