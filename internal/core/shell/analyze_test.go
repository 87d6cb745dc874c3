package shell_test

import (
	"strings"
	"testing"

	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/shell"
)

func TestTypedCalls(t *testing.T) {
	w := newWorld(t)
	file := func(names ...string) call.Path {
		for i, name := range names {
			names[i] = w.Project + "/" + name
		}
		return names
	}
	const move = "*** Update File: a\n*** Move to: b\n"
	for _, c := range []struct {
		op   call.Op
		want string
	}{
		{call.Read{Path: file("@a", "a")}, "read /h/p/@a; read /h/p/a"},
		{call.Read{Path: file("link/../id_rsa")}, "read /h/.ssh/id_rsa"},
		{call.Write{Path: file("../x")}, "write /h/x (outside)"},
		{call.Edit{Path: file("a\u00a0b")}, "write /h/p/a\u00a0b"},
		{call.Search{Path: file("src")}, "read /h/p/src (recursive)"},
		{call.Search{Path: file("src"), Globs: []string{"*.go"}}, "read /h/p/src/**/*.go (recursive)"},
		{call.Search{Path: file("src"), NamesOnly: true}, ""},
		{call.Patch{Text: move, Dir: w.Project}, "write /h/p/a; read /h/p/a; delete /h/p/a; write /h/p/b"},
		{call.Fetch{URLs: []string{`https://a.example\@b.example`}}, "connect a.example (inbound, web)"},
		{call.Shell{Command: "ls", Language: call.PowerShell}, "run (PowerShell is not parsed) (unparsed)"},
		{call.Shell{Command: "sh", Interactive: true}, "run sh; run … (unresolved, opaque)"},
		{call.Other{Command: "rm a"}, "run rm a; delete /h/p/a"},
		{
			call.Other{Reads: []call.Path{file("a")}, Uploads: []string{"https://a.example"}},
			"read /h/p/a; connect a.example (upload, web)",
		},
		{nil, "run (the call was not decoded) (unparsed)"},
	} {
		if got := w.describe(c.op, all); got != c.want {
			t.Errorf("%+v: got %q, want %q", c.op, got, c.want)
		}
	}
}

func TestSpans(t *testing.T) {
	w := newWorld(t)
	for command, want := range map[string]string{
		"make && cat a 'b c'":    "'b c'",
		"é=1; A=1 git push; ":    "git push",
		"true; sh -c 'rm x' foo": "'rm x'",
		"echo $(true) > out":     "out",
	} {
		actions := shell.Analyze(call.Shell{Command: command}, w.Env)
		span := actions[len(actions)-1].Span
		if got := command[span.Start:span.End]; got != want {
			t.Errorf("%s: the last action points at %q, want %q", command, got, want)
		}
	}
}

func TestALimitHidesNothingThatFollows(t *testing.T) {
	w := newWorld(t)
	isRelevant := func(a action.Action) bool { return a.Traits.Has(action.OverLimit) || a.Kind == action.Delete }
	for command, want := range map[string]string{
		"echo {1..9}{1..9}{1..9}{1..9}{1..9}": "braces expand past",
		"f() { f; }; f":                       "a function calls itself",
		strings.Repeat("nice ", 300) + "true": "nested deeper",
	} {
		got := w.describe(call.Shell{Command: command + "; rm x"}, isRelevant)
		if !strings.Contains(got, want) || !strings.HasSuffix(got, "delete /h/p/x") {
			t.Errorf("%.40s: got %q, want %q and the delete", command, got, want)
		}
	}
}
