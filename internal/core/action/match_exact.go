package action

import (
	"slices"
	"strings"

	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// Words returns a run's program as it was typed, with every argument. It is nil
// if the words do not say all that happens on this machine.
func (a *Action) Words() []string {
	if a.Command == nil || !a.Specific() || a.Traits.Has(Remote) {
		return nil
	}
	words := append([]string{a.Command.Typed}, program.Texts(a.Command.Args)...)
	if slices.ContainsFunc(words, hole.In) {
		return nil
	}
	return words
}

// ExactRun covers one command line, and none that has a word more or less.
type ExactRun struct {
	Line string // as [program.Quote] spells it
	// Folders, if set, are where it must run: git reset means something else in another repository.
	Folders []string
}

// Covers reports whether the action surely is that command.
func (e ExactRun) Covers(a *Action) bool {
	words := a.Words()
	if words == nil || program.Quote(words) != e.Line {
		return false
	}
	holdsDir := func(folder string) bool { return strings.HasPrefix(a.Dir+"/", folder+"/") }
	return e.Folders == nil || slices.ContainsFunc(e.Folders, holdsDir)
}
