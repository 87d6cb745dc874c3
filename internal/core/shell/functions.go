package shell

import (
	"maps"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/hole"
)

type function struct {
	body     *syntax.Stmt
	state    *state // where it was declared
	position position
	called   bool
	active   int // how many calls of it are under way
}

func (a *analyzer) define(decl *syntax.FuncDecl, s *state) {
	old := a.functions[decl.Name.Value]
	if old != nil && old.body != decl.Body {
		// Which of the two a later call reaches may depend on a branch.
		a.callFunction(old, []string{hole.Any}, s, streams{})
	}
	put(&a.functions, decl.Name.Value, &function{body: decl.Body, state: s, position: a.position})
}

func (a *analyzer) callFunction(f *function, args []string, s *state, io streams) outcome {
	if f.called && a.spent() {
		return either(states{s})
	}
	if f.active > 2 {
		a.limit("a function calls itself")
		return either(states{s})
	}
	a.repeats = a.repeats || f.called
	f.called = true
	f.active++
	outerPosition := a.position
	outerJumped := a.jumped
	a.position = f.position
	a.jumped = nil

	start := s.set(varArgs, args...).set(varLocals, varArgs, varLocals)
	end := a.after(a.stmt(f.body, states{start}, io))
	var restored states
	for _, e := range a.union(end, a.jumped) {
		locals, _ := a.values(e, varLocals)
		restored = append(restored, a.restore(e, s, locals))
	}

	a.position = outerPosition
	a.jumped = outerJumped
	f.active--
	return either(restored)
}

// callUnusedFunctions follows those that nothing here calls, since a child or a later command may.
func (a *analyzer) callUnusedFunctions() {
	if len(a.functions) == 0 {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(a.functions)) {
		f := a.functions[name]
		if !f.called {
			a.callFunction(f, []string{hole.Any}, f.state, streams{})
		}
	}
}
