package gate_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/agent/pi"
	"picket/internal/base/home"
	"picket/internal/compat/appa/gate"
	"picket/internal/core/call"
	"picket/internal/guard"
	"picket/internal/store"
)

// gated is a session under the user's own appa.toml.
type gated struct {
	*testing.T
	*guard.Session
}

// openGated takes files by their path from the project, and config as the appa.toml.
func openGated(t *testing.T, config string, files map[string]string) gated {
	t.Parallel()
	root := t.TempDir()
	project := filepath.Join(root, "project")
	dirs := home.Dirs{User: root, Config: root, State: filepath.Join(root, "state")}
	s := gated{T: t}
	s.must(os.Mkdir(project, 0o700))
	s.must(dirs.MakeState())
	s.must(home.WriteFile(filepath.Join(root, "own.toml"), []byte(config), 0o600))
	for name, text := range files {
		s.must(home.WriteFile(filepath.Join(project, name), []byte(text), 0o600))
	}
	db, err := store.Open(dirs.State)
	s.must(err)
	t.Cleanup(func() { db.Close() })

	env := map[string]string{"APPA_GATE": "1", "APPA_CONFIG": filepath.Join(root, "own.toml")}
	opening := guard.Opening{Session: "s", Cwd: project, Env: env}
	s.must(gate.OfferHere(&opening))
	g := guard.New(guard.Config{Dirs: dirs, Store: db, Plugins: []guard.OpenPlugin{gate.Plugin(gate.Options{})}})
	s.Session, err = g.Open(opening, guard.Adapter{Codec: pi.Codec{}})
	s.must(err)
	return s
}

func (s gated) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func requestOf(id, tool string, input map[string]any) guard.Request {
	return guard.Request{Use: call.Use{ID: id, Tool: call.Tool{Name: tool}, Input: input}, Asking: guard.AskInDialog}
}

func (s gated) expect(request guard.Request, want guard.Outcome, reason string) guard.Decision {
	s.Helper()
	decision, err := s.Decide(request)
	s.must(err)
	if decision.Outcome != want || !strings.Contains(decision.Reason, reason) {
		s.Fatalf("call %s: got %s %q, want %s %q", request.ID, decision.Outcome, decision.Reason, want, reason)
	}
	return decision
}

func (s gated) answered(request guard.Request, choice guard.Choice) guard.Request {
	s.Helper()
	request.Answer = &guard.Answer{Question: s.expect(request, guard.Ask, "").Question.ID, Choice: choice}
	return request
}

func TestRulesAndAppaTogether(t *testing.T) {
	s := openGated(t, `[policy]
version = 2
tool = [{ name = "once", effects = ["e"], requires.effects.excludes = ["e"] }]`, map[string]string{
		"../picket.toml": "[appa]\naccept_narrowing = true\n[[rule]]\nverdict = 'ask'\ntool = 'once'",
		"loose.toml":     "[policy]\nversion = 2\ntool = [{ name = 'other' }]",
		".pi/openappa":   "loose.toml",
	})
	none := map[string]any{}
	s.expect(requestOf("1", "other", none), guard.Block, "not declared")
	if got := s.Brief().Warnings; len(got) == 0 || !strings.Contains(got[0], "does not replace yours") {
		t.Errorf("got the warnings %q", got)
	}

	// A call that the person refuses reserves nothing, and one that appa denies asks nobody.
	s.expect(s.answered(requestOf("2", "once", none), guard.No), guard.Block, "declined")
	s.expect(s.answered(requestOf("3", "once", none), guard.Once), guard.Run, "")
	s.expect(requestOf("4", "once", none), guard.Block, "forbidden after a e effect")
}

func TestSelectorsSeeThePathThatPiOpens(t *testing.T) {
	s := openGated(t, `[policy]
version = 2
tool = [
  { name = "Read(file_path:*/hr/*)", requires.attention = ["blocked"] },
  { name = "Read(path:payroll*)", requires.attention = ["blocked"] },
  { name = "Read" },
  { name = "Write(file_path:docs/*)" },
]`, nil)
	for want, lines := range map[guard.Outcome][]string{
		guard.Block: {
			"read hr/pay.csv", "read @hr/pay.csv", "read @payroll.csv", "write docs/../main.go", "write main.go",
		},
		guard.Run: {"read chr/a", "write docs/a.md", "write ./docs/a.md"},
	} {
		for _, line := range lines {
			tool, path, _ := strings.Cut(line, " ")
			input := map[string]any{"path": path, "file_path": "docs/decoy", "content": ""}
			s.expect(requestOf(line, tool, input), want, "")
		}
	}
}

// brokenCodec panics when the gate has it resolve a path, with the family locked.
type brokenCodec struct{ pi.Codec }

func (c brokenCodec) Decode(use call.Use, origin call.Origin) call.Call {
	if use.Tool.Name == "ls" {
		panic("broken codec")
	}
	return c.Codec.Decode(use, origin)
}

func TestAPanicLeavesTheFamilyUnlocked(t *testing.T) {
	s := openGated(t, "[policy]\nversion = 2\ntool = [{ name = 'Read(file_path:*)' }]", nil)
	child, err := s.Guard().Open(guard.Opening{Session: "child", Parent: "s", Cwd: s.Cwd()},
		guard.Adapter{Codec: brokenCodec{}})
	s.must(err)
	read := requestOf("1", "read", map[string]any{"path": "a"})
	func() {
		defer func() {
			if recover() == nil {
				t.Error("the call did not panic")
			}
		}()
		_, err := child.Decide(read)
		s.must(err)
	}()
	s.expect(read, guard.Run, "")
}
