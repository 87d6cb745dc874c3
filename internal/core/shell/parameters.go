package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/action"
	"picket/internal/core/hole"
)

// parameter expands $name and ${name...}.
func (e *expansion) parameter(p *syntax.ParamExp) []string {
	if p.Param == nil {
		return []string{hole.Any}
	}
	values, known := e.elements(p)
	if p.Exp != nil {
		if result, ok := e.fallback(p, values, known); ok {
			return result
		}
	}
	if !known {
		values = []string{hole.Any}
	}
	change := e.operator(p)
	switch {
	case p.Length:
		return []string{hole.Name}
	case len(values) > stepWork && e.spent():
		return []string{hole.Any}
	}
	result := make([]string, len(values))
	for i, value := range values {
		e.spend(stepWork)
		unchanged := e.charged(value)
		switch {
		case change == nil:
			result[i] = unchanged
		case hole.In(value) || len(value) > action.MaxPath || e.spent():
			result[i] = hole.Derived(value)
		default:
			result[i] = change(value)
		}
	}
	return result
}

// elements returns the values that a parameter selects.
func (e *expansion) elements(p *syntax.ParamExp) (values []string, known bool) {
	name := p.Param.Value
	index := e.subscript(p.Index)
	if p.Excl { // ${!name}
		name = e.value(e.state, name)
		if p.Index != nil || !syntax.ValidName(name) {
			return nil, false
		}
	}
	if n, err := strconv.Atoi(name); err == nil && n > 0 {
		name = varArgs
		index = strconv.Itoa(n - 1)
	} else if name == "@" || name == "*" {
		name = varArgs
		index = "@"
	}
	values, known = e.values(e.state, name)
	switch {
	case !known:
		return nil, false
	case index != "@" && index != "*":
		return e.element(values, index), true
	case p.Slice != nil:
		return []string{hole.Derived(values...)}, true
	}
	return values, true
}

func (e *expansion) subscript(index syntax.ArithmExpr) string {
	switch index := index.(type) {
	case nil:
		return "0"
	case *syntax.Word:
		return e.text(index)
	}
	e.substitutions(index, e.state)
	return hole.Any
}

// element returns a list of the one value at an index.
func (e *expansion) element(values []string, index string) []string {
	n, err := strconv.Atoi(index)
	isNumber := err == nil && n >= 0
	switch {
	case isNumber && n < len(values):
		return values[n : n+1]
	case isNumber && !slices.ContainsFunc(values, hole.StartsUnknown): // a hole may be any number of elements
		return []string{""}
	}
	e.spend(len(values))
	return []string{hole.Derived(values...)}
}

// fallback handles ${name:-word} and its like. A variable that the session lacks counts as unset.
func (e *expansion) fallback(p *syntax.ParamExp, values []string, known bool) ([]string, bool) {
	op, emptyIsUnset := strings.CutPrefix(p.Exp.Op.String(), ":")
	isEmpty := len(values) == 0 || len(values) == 1 && values[0] == ""
	isUnset := !known || emptyIsUnset && isEmpty
	switch op {
	case "-", "=":
		text := e.text(p.Exp.Word)
		if isUnset && op == "=" {
			e.state = e.state.set(p.Param.Value, text)
		}
		return []string{text}, isUnset
	case "+":
		text := e.text(p.Exp.Word)
		if isUnset {
			text = ""
		}
		return []string{text}, true
	case "?":
		e.text(p.Exp.Word)
	}
	return nil, false
}
