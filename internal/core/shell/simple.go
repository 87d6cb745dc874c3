package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/program"
)

// simple follows assignments and the command after them.
func (a *analyzer) simple(cmd *syntax.CallExpr, s *state, io streams) outcome {
	e := expansion{analyzer: a, state: s, in: io.in}
	words := e.fields(cmd.Args)
	before := e.state
	for _, assign := range cmd.Assigns {
		e.assign(assign, len(words) > 0)
	}
	if len(words) == 0 {
		return outcome{ok: states{e.state}, failed: states{e.state}, routine: true}
	}
	a.followAlias(words, e.state, io)
	result := a.functionOrProgram(words, e.state, io)
	if len(cmd.Assigns) == 0 {
		return result
	}
	return outcome{
		ok:     a.undoAssignments(result.ok, before, e.state),
		failed: a.undoAssignments(result.failed, before, e.state),
	}
}

func (a *analyzer) followAlias(words []word, s *state, io streams) {
	name := words[0].Text
	alias, ok := a.aliases[name]
	if !ok {
		return
	}
	delete(a.aliases, name) // an alias does not expand inside itself
	a.code(word{Text: withArguments(alias, words[1:]), Span: a.span}, s, io.maybe())
	a.aliases[name] = alias
}

func (a *analyzer) functionOrProgram(words []word, s *state, io streams) outcome {
	f := a.functions[words[0].Text]
	if f == nil {
		return a.invoke(words, s, io)
	}
	result := a.callFunction(f, program.Texts(words[1:]), s, io)
	// The declaration may not have run, so a known program of the same name is followed too.
	if program.Lookup(words[0].Text) != nil {
		result = a.both(result, a.invoke(words, s, io.maybe()))
	}
	return result
}

// undoAssignments takes back those that stood before a command, which last only as long as it does.
func (a *analyzer) undoAssignments(ends states, before, assigned *state) states {
	ends = slices.Clone(ends)
	for i, end := range ends {
		if end.vars == assigned.vars {
			ends[i] = before.in(end.cwd)
			continue
		}
		var names []string
		for b := assigned.vars; b != before.vars; b = b.older {
			names = append(names, b.name)
		}
		ends[i] = a.restore(end, before, names)
	}
	return ends
}
