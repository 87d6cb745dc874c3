package shell

import (
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/action"
	"picket/internal/core/hole"
)

// operator returns what the expansion does to each value, or nil for nothing.
func (e *expansion) operator(p *syntax.ParamExp) func(string) string {
	switch {
	case p.Slice != nil:
		return e.slice(p.Slice)
	case p.Repl != nil:
		return e.replace(p.Repl)
	case p.Exp == nil:
		return nil
	}
	op := strings.TrimPrefix(p.Exp.Op.String(), ":")
	if isOneOf(op, "-", "=", "?") {
		return nil
	}
	operand := e.text(p.Exp.Word)
	switch {
	case isOneOf(op, "#", "##", "%", "%%"):
		return e.trim(op, operand)
	case op == ",," && operand == "":
		return strings.ToLower
	case op == "^^" && operand == "":
		return strings.ToUpper
	}
	return toUnknown
}

func toUnknown(string) string { return hole.Any }

// replace is ${name/glob/text}.
func (e *expansion) replace(repl *syntax.Replace) func(string) string {
	glob := e.text(repl.Orig)
	with := e.text(repl.With)
	match := e.globRegexp(glob, "", "")
	if match == nil || hasAnyPrefix(glob, "#", "%") || len(with) > action.MaxPath {
		return toUnknown
	}
	return func(s string) string {
		if repl.All {
			e.spend(len(s) * len(with))
			return match.ReplaceAllLiteralString(s, with)
		}
		at := match.FindStringIndex(s)
		if at == nil {
			return s
		}
		return s[:at[0]] + with + s[at[1]:]
	}
}

// trim is ${name#glob} and its like.
func (e *expansion) trim(op, glob string) func(string) string {
	match := e.globRegexp(glob, "^(?:", ")$")
	if match == nil {
		return toUnknown
	}
	return func(s string) string {
		e.spend(len(s) * len(s))
		return trimAffix(s, op, match)
	}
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

// slice is ${name:offset:length}.
func (e *expansion) slice(bounds *syntax.Slice) func(string) string {
	offset := e.bound(bounds.Offset, 0)
	length := e.bound(bounds.Length, action.MaxPath)
	if offset < 0 || length < 0 {
		return toUnknown
	}
	return func(s string) string {
		runes := []rune(s)
		return string(runes[min(offset, len(runes)):min(offset+length, len(runes))])
	}
}

// bound returns an offset or a length, or -1 if it is not a plain number.
func (e *expansion) bound(x syntax.ArithmExpr, absent int) int {
	if x == nil {
		return absent
	}
	n, err := strconv.Atoi(e.subscript(x))
	if err != nil {
		return -1
	}
	return min(n, action.MaxPath)
}

// globRegexp compiles a short shell pattern, and returns nil for any other.
func (e *expansion) globRegexp(glob, before, after string) *regexp.Regexp {
	e.spend(8 * stepWork)
	isShortAndKnown := glob != "" && !hole.In(glob) && len(glob) <= stepWork
	if !isShortAndKnown || e.spent() {
		return nil
	}
	expr, err := pattern.Regexp(glob, 0)
	if err != nil {
		return nil
	}
	match, _ := regexp.Compile(before + expr + after)
	return match
}
