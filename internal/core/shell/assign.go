package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// assign follows name=value, name+=value and name=(...).
func (e *expansion) assign(as *syntax.Assign, export bool) {
	if as.Name == nil {
		return
	}
	name := as.Name.Value
	if export {
		e.state = e.state.set(exportedPrefix+name, "on")
	}
	if as.Naked {
		return
	}
	values := e.assignedValues(as)
	if as.Index != nil {
		e.substitutions(as.Index, e.state)
	}
	if as.Index != nil || as.Append {
		old, known := e.values(e.state, name)
		e.spend(stepWork * len(old))
		switch {
		case as.Index != nil || e.spent():
			values = []string{hole.Derived(values...)}
		case as.Array != nil:
			values = slices.Concat(old, values)
		case known:
			values[0] = e.charged(e.value(e.state, name)) + values[0]
		}
	}
	e.state = e.state.set(name, values...)
}

func (e *expansion) assignedValues(as *syntax.Assign) []string {
	if as.Array == nil {
		return []string{e.text(as.Value)}
	}
	var values []string
	for _, elem := range as.Array.Elems {
		if elem.Index != nil {
			e.substitutions(elem.Index, e.state)
		}
		if elem.Value != nil {
			values = append(values, program.Texts(e.fields([]*syntax.Word{elem.Value}))...)
		}
	}
	return values
}

// declare follows export, local, declare and readonly.
func (a *analyzer) declare(decl *syntax.DeclClause, s *state) *state {
	e := expansion{analyzer: a, state: s}
	isExport := decl.Variant.Value == "export"
	exports := isExport
	isReference := false
	for _, as := range decl.Args {
		switch {
		case as.Name != nil:
			if !isExport {
				e.makeLocal(as.Name.Value)
			}
			e.assign(as, exports)
			if isReference {
				e.state = e.state.set(as.Name.Value, hole.Any)
			}
		case as.Value != nil: // an option, or an assignment that comes from an expansion
			for _, w := range e.fields([]*syntax.Word{as.Value}) {
				if name, value, ok := strings.Cut(w.Text, "="); ok {
					e.state = e.state.export(name, value)
				} else if strings.HasPrefix(w.Text, "-") {
					exports = exports || strings.Contains(w.Text, "x")
					isReference = isReference || strings.Contains(w.Text, "n")
				}
			}
		}
	}
	return e.state
}

// makeLocal has a variable restored when the function returns. Outside a function it does nothing.
func (e *expansion) makeLocal(name string) {
	locals, _ := e.values(e.state, varLocals)
	if locals != nil && len(locals) < maxDepth && !slices.Contains(locals, name) {
		e.state = e.state.set(varLocals, append(slices.Clip(locals), name)...)
	}
}
