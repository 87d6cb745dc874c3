package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// rounds follows a loop whose count is unknown: once, and again if that changed anything.
func (a *analyzer) rounds(in states, round func(states) states) outcome {
	jumped := a.jumped
	a.jumped = nil
	end := a.union(in, round(in))
	if !slices.Equal(end, in) && !a.spent() {
		a.repeats = true
		end = a.union(end, round(end))
	}
	end = a.union(end, a.jumped)
	a.jumped = a.union(jumped, a.jumped) // a return also leaves the function
	return either(end)
}

func (a *analyzer) while(loop *syntax.WhileClause, in states, io streams) outcome {
	name := lineVariable(loop)
	if name != "" && io.in != "" && len(in) == 1 {
		lines := strings.FieldsFunc(a.charged(io.in), func(r rune) bool { return r == '\n' || r == 0 })
		a.list(loop.Cond, in, io)
		return a.iterate(name, lines, loop.Do, in[0], io)
	}
	return a.rounds(in, func(in states) states {
		test := a.after(a.list(loop.Cond, in, io.maybe()))
		return a.after(a.branch(loop.Do, test, in, io.maybe()))
	})
}

// lineVariable returns NAME for a loop of the form "while read NAME".
func lineVariable(loop *syntax.WhileClause) string {
	if loop.Until || len(loop.Cond) != 1 || len(loop.Cond[0].Redirs) > 0 {
		return ""
	}
	read, ok := loop.Cond[0].Cmd.(*syntax.CallExpr)
	if !ok || len(read.Args) < 2 || read.Args[0].Lit() != "read" {
		return ""
	}
	last := len(read.Args) - 1
	for _, arg := range read.Args[1:last] {
		if syntax.ValidName(arg.Lit()) || arg.Lit() == "-a" {
			return ""
		}
	}
	return read.Args[last].Lit()
}

func (a *analyzer) forLoop(loop *syntax.ForClause, s *state, io streams) outcome {
	words, ok := loop.Loop.(*syntax.WordIter)
	if !ok {
		s = a.substitutions(loop.Loop, s)
		return a.rounds(states{s}, func(in states) states { return a.after(a.list(loop.Do, in, io.maybe())) })
	}
	e := expansion{analyzer: a, state: s, in: io.in}
	fields := e.fields(words.Items)
	for _, f := range fields {
		if f.EveryIn != "" {
			put(&a.every, f.Text, f.EveryIn)
			defer delete(a.every, f.Text)
		}
	}
	items := program.Texts(fields)
	if !words.InPos.IsValid() {
		items, _ = a.values(s, varArgs)
	}
	return a.iterate(words.Name.Value, items, loop.Do, e.state, io)
}

// iterate follows a loop body once for each item.
func (a *analyzer) iterate(name string, items []string, body []*syntax.Stmt, s *state, io streams) outcome {
	if len(items) == 0 {
		a.unreached(body, states{s.set(name, hole.Any)})
		return either(states{s})
	}
	if len(items) > stepWork && strings.Trim(strings.Join(items, ""), "0123456789") == "" {
		items = []string{hole.Name, hole.Name} // a count: one number is as good as another
	}
	a.repeats = a.repeats || len(items) > 1
	jumped := a.jumped
	a.jumped = nil
	in := states{s}
	for i, item := range items {
		if i > 0 && a.spent() {
			break
		}
		round := make(states, len(in))
		for j, s := range in {
			if s.vars != nil && s.vars.name == name { // keep the chain short
				s = &state{s.cwd, s.vars.older}
			}
			round[j] = s.set(name, item)
		}
		in = orElse(a.union(a.after(a.list(body, round, io)), a.jumped), in)
		if i < len(items)-1 {
			a.jumped = nil
		}
	}
	a.jumped = a.union(jumped, a.jumped)
	return either(in)
}
