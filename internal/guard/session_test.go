package guard_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/core/rule"
	"picket/internal/guard"
	"picket/internal/policy"
	"picket/internal/testkit/guardtest"
)

func TestBadOpeningsAreRefused(t *testing.T) {
	r := newRig(t, "")
	for name, opening := range map[string]guard.Opening{
		"no id":           {Cwd: r.Project},
		"long id":         {Session: strings.Repeat("s", 257), Cwd: r.Project},
		"relative folder": {Session: "s", Cwd: "project"},
		"unknown parent":  {Session: "s", Cwd: r.Project, Parent: "nobody"},
		"bad pack": {
			Session: "s",
			Cwd:     r.Project,
			Packs:   []policy.Pack{{ID: "p", Rules: []policy.PackRule{{Tool: ""}}}},
		},
	} {
		if _, err := r.Open(opening, guardtest.Pi); hint.Of(err) == "" {
			t.Errorf("%s: got %v, want an error with a hint", name, err)
		}
	}
}

func TestSubagentTakesItsParentsPolicy(t *testing.T) {
	r := newRig(t, "")
	r.Must(home.WriteFile(filepath.Join(r.Project, "picket.toml"),
		[]byte("[[rule]]\nverdict = 'never'\ntool = 'wipe'\n"), 0o600))
	pack := policy.Pack{ID: "pack", Rules: []policy.PackRule{{Tool: "deploy", Verdict: rule.Never, When: true}}}
	adapter := guardtest.Pi
	adapter.Evaluate = func(when policy.Function) (any, error) { return when.Args["to"] == "production", nil }
	parent, err := r.Open(guard.Opening{Session: "parent", Cwd: r.Project, Packs: []policy.Pack{pack}}, adapter)
	r.Must(err)

	elsewhere := guard.Opening{Session: "child", Parent: "parent", Cwd: t.TempDir()}
	child, err := r.Open(elsewhere, guardtest.Pi)
	r.Must(err)
	r.Expect(child, guardtest.Call("wipe"), guard.Block)
	r.Expect(child, guardtest.Call("deploy", "to", "production"), guard.Block)
	r.Expect(child, guardtest.Call("deploy", "to", "test"), guard.Run)

	// With the parent gone its function cannot be asked, and counts as a match.
	parent.Close()
	r.Expect(child, guardtest.Call("deploy", "to", "test"), guard.Block)
	r.Restart()
	child, err = r.Open(elsewhere, guardtest.Pi)
	r.Must(err)
	r.Expect(child, guardtest.Call("wipe"), guard.Block)
	r.Expect(child, guardtest.Call("deploy", "to", "test"), guard.Block)
	r.Expect(child, guardtest.Call("look"), guard.Run)
}

func TestDialogShowsWhatWillRun(t *testing.T) {
	r := newRig(t, "")
	pack := policy.Pack{
		ID:    "pack",
		Rules: []policy.PackRule{{Tool: "send", Verdict: rule.Ask, Title: "Send\u202e mail", Preview: true}},
	}
	adapter := guardtest.Pi
	adapter.Evaluate = func(preview policy.Function) (any, error) {
		if to, ok := preview.Args["to"].(string); ok {
			return "Mail for " + to, nil
		}
		return nil, errors.New("thrown")
	}
	s, err := r.Open(guard.Opening{Session: "s", Cwd: r.Project, Packs: []policy.Pack{pack}}, adapter)
	r.Must(err)

	question := r.Expect(s, guardtest.Call("send", "to", "alice", "body", "hi\x1b[2J\nTool: read", "long",
		strings.Repeat("é", 9000)), guard.Ask).Question
	r.WantIn(question.Title, "Send<U+202E> mail (send)")
	r.WantIn(question.Text, "Mail for alice", "body: hi<U+001B>[2J", "9000 characters")
	if !strings.HasPrefix(question.Text, "Tool: send\n") || strings.Contains(question.Text, "\nTool:") ||
		strings.Count(question.Text, "alice") != 1 {
		t.Errorf("got text %q", question.Text)
	}
	r.WantIn(r.Expect(s, guardtest.Call("send", "to", 7.0), guard.Ask).Question.Text, "to: 7")
}
