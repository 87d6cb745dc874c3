package shell

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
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
		if result[i] = e.copied(value); change != nil {
			if hole.In(value) || len(value) > action.MaxPath || e.spent() {
				result[i] = hole.Derived(value)
			} else {
				result[i] = change(value)
			}
		}
	}
	return result
}

// elements returns the values that a parameter selects.
func (e *expansion) elements(p *syntax.ParamExp) (values []string, known bool) {
	name, index := p.Param.Value, "0"
	if w, ok := p.Index.(*syntax.Word); ok {
		index = e.text(w)
	} else if p.Index != nil {
		e.substitutions(p.Index, e.state)
		index = hole.Any
	}
	if p.Excl {
		if name = e.value(e.state, name); p.Index != nil || !syntax.ValidName(name) {
			return nil, false
		}
	}
	if n, err := strconv.Atoi(name); err == nil && n > 0 {
		name, index = "@", strconv.Itoa(n-1)
	} else if name == "@" || name == "*" {
		name, index = "@", "@"
	}
	values, known = e.values(e.state, name)
	switch n, err := strconv.Atoi(index); {
	case !known:
		return nil, false
	case index == "@" || index == "*":
		if p.Slice != nil {
			return []string{hole.Derived(values...)}, true
		}
		return values, true
	case err != nil || n < 0 || n > 0 && slices.ContainsFunc(values[:min(n, len(values))], hole.StartsUnknown) && n >= len(values):
		e.spend(len(values))
		return []string{hole.Derived(values...)}, true
	case n >= len(values):
		return []string{""}, true
	default:
		return values[n : n+1], true
	}
}

// fallback handles ${name:-word} and its like. A variable that the session lacks counts as unset.
func (e *expansion) fallback(p *syntax.ParamExp, values []string, known bool) ([]string, bool) {
	op := p.Exp.Op.String()
	empty := !known || op[0] == ':' && (len(values) == 0 || len(values) == 1 && values[0] == "")
	switch strings.TrimPrefix(op, ":") {
	case "-", "=":
		text := e.text(p.Exp.Word)
		if empty && strings.HasSuffix(op, "=") {
			e.state = e.state.set(p.Param.Value, text)
		}
		return []string{text}, empty
	case "+":
		if text := e.text(p.Exp.Word); !empty {
			return []string{text}, true
		}
		return []string{""}, true
	case "?":
		e.text(p.Exp.Word)
	}
	return nil, false
}

// operator returns what the expansion does to each value, or nil for nothing.
func (e *expansion) operator(p *syntax.ParamExp) func(string) string {
	unknown := func(string) string { return hole.Any }
	switch {
	case p.Slice != nil:
		return e.slice(p.Slice)
	case p.Repl != nil:
		glob, with := e.text(p.Repl.Orig), e.text(p.Repl.With)
		match := e.globRegexp(glob, "", "")
		if match == nil || strings.ContainsAny(glob[:1], "#%") || len(with) > action.MaxPath {
			return unknown
		}
		return func(s string) string {
			if p.Repl.All {
				e.spend(len(s) * len(with))
				return match.ReplaceAllLiteralString(s, with)
			}
			if at := match.FindStringIndex(s); at != nil {
				return s[:at[0]] + with + s[at[1]:]
			}
			return s
		}
	case p.Exp == nil:
		return nil
	}
	switch op := p.Exp.Op.String(); strings.TrimPrefix(op, ":") {
	case "-", "=", "?":
		return nil
	case "#", "##", "%", "%%":
		if match := e.globRegexp(e.text(p.Exp.Word), "^(?:", ")$"); match != nil {
			return func(s string) string {
				e.spend(len(s) * len(s))
				return trimAffix(s, op, match)
			}
		}
	case ",,", "^^":
		if e.text(p.Exp.Word) != "" {
			break
		}
		if op == ",," {
			return strings.ToLower
		}
		return strings.ToUpper
	default:
		e.text(p.Exp.Word)
	}
	return unknown
}

func (e *expansion) slice(bounds *syntax.Slice) func(string) string {
	number := func(x syntax.ArithmExpr, absent int) int {
		if x == nil {
			return absent
		}
		if w, ok := x.(*syntax.Word); !ok {
			e.substitutions(x, e.state)
		} else if n, err := strconv.Atoi(e.text(w)); err == nil {
			return min(n, action.MaxPath)
		}
		return -1
	}
	offset, length := number(bounds.Offset, 0), number(bounds.Length, action.MaxPath)
	return func(s string) string {
		if offset < 0 || length < 0 {
			return hole.Any
		}
		runes := []rune(s)
		return string(runes[min(offset, len(runes)):min(offset+length, len(runes))])
	}
}

// globRegexp compiles a short shell pattern, and returns nil for any other.
func (e *expansion) globRegexp(glob, before, after string) *regexp.Regexp {
	if e.spend(8 * stepWork); glob == "" || hole.In(glob) || len(glob) > stepWork || e.spent() {
		return nil
	}
	expr, err := pattern.Regexp(glob, 0)
	if err != nil {
		return nil
	}
	match, _ := regexp.Compile(before + expr + after)
	return match
}

// trimAffix removes the shortest or longest prefix (#, ##) or suffix (%, %%) that matches.
func trimAffix(s, op string, match *regexp.Regexp) string {
	for i := range len(s) + 1 {
		n := i
		if len(op) == 2 {
			n = len(s) - i
		}
		if op[0] == '#' && match.MatchString(s[:n]) {
			return s[n:]
		}
		if op[0] == '%' && match.MatchString(s[len(s)-n:]) {
			return s[:len(s)-n]
		}
	}
	return s
}
