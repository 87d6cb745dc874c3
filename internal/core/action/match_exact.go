package action

import (
	"slices"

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
	// InProject says that it must run there: git reset means something else in another repository.
	InProject bool
}

// Covers reports whether the action surely is that command.
func (e ExactRun) Covers(a *Action) bool {
	if e.InProject && !a.InProject {
		return false
	}
	words := a.Words()
	return words != nil && program.Quote(words) == e.Line
}

// CoversWhole is like [PathPattern.Covers], but only a pattern that ends in ** covers a recursive action.
func (p *PathPattern) CoversWhole(a *Action) bool {
	if !a.Traits.Has(Recursive) {
		return p.Covers(a)
	}
	isShallow := func(g *pathGlob) bool { return !Glob{Rest: g.rest}.Deep() }
	deep := PathPattern{globs: slices.DeleteFunc(slices.Clone(p.globs), isShallow)}
	return deep.Covers(a)
}
