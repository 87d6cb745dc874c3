package guard_test

import (
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/base/home"
	"picket/internal/guard"
)

func (r *rig) open(opening guard.Opening) *guard.Session {
	r.Helper()
	opening.Agent, opening.Cwd = "pi", r.project
	s, err := r.Open(opening, nil)
	r.must(err)
	return s
}

func TestOnlyACallThatRunsLowersTheLabel(t *testing.T) {
	r := newRig(t, "")
	s, dotenv := r.session("s"), shellCall("cat .env")
	r.expect(s, r.answered(s, dotenv, guard.No), guard.Block)
	r.wantIn(s.Brief().Footer, "trusted, public")
	r.approve(s, dotenv, guard.Once)
	r.restart()
	r.wantIn(r.session("s").Brief().Footer, "trusted, self")
}

func TestAForkIsIndependent(t *testing.T) {
	r := newRig(t, "")
	origin := r.session("origin")
	r.expect(origin, callOf("web_search"), guard.Run)
	r.open(guard.Opening{Session: "fork", ForkOf: "origin"})
	r.approve(origin, shellCall("cat .env"), guard.Once)
	r.wantIn(r.open(guard.Opening{Session: "fork", ForkOf: "origin"}).Brief().Footer, "suspicious, public")
}

func TestASiblingIsLoweredOnlyOnceItsParentCanHaveSpoken(t *testing.T) {
	r := newRig(t, "")
	parent := r.session("parent")
	writer := r.open(guard.Opening{Session: "writer", Parent: "parent"})
	r.open(guard.Opening{Session: "lead", Parent: "parent"})
	r.expect(r.open(guard.Opening{Session: "reader", Parent: "lead"}), callOf("web_search"), guard.Run)

	sink := callOf("write", "path", "AGENTS.md")
	r.expect(parent, sink, guard.Ask)
	r.expect(writer, sink, guard.Run)
	r.expect(parent, callOf("subagent", "action", "steer"), guard.Run)
	r.expect(writer, sink, guard.Ask)
}

func identified(id string, call guard.Call) guard.Call {
	call.ID = id
	return call
}

func TestRulesAndAppaTogether(t *testing.T) {
	r := newRig(t, "[appa]\naccept_narrowing = true\n[[rule]]\nverdict = 'ask'\ntool = 'once'")
	config := filepath.Join(r.Dirs.User, "own.toml")
	r.must(home.WriteFile(config, []byte(`[policy]
version = 2
tool = [{ name = "once", effects = ["e"], requires.effects.excludes = ["e"] }]`), 0o600))
	r.must(home.WriteFile(filepath.Join(r.project, "loose.toml"), []byte("[policy]\nversion = 2\ntool = [{ name = 'other' }]"), 0o600))
	s := r.open(guard.Opening{
		Session: "s", Env: map[string]string{"APPA_GATE": "1", "APPA_CONFIG": config}, Appa: &guard.AppaOpening{Marker: new("loose.toml")},
	})
	r.wantIn(r.expect(s, identified("1", callOf("other")), guard.Block).Reason, "not declared")
	r.wantIn(s.Brief().Warnings[0], "does not replace yours")

	// A call that the person refuses reserves nothing, and one that appa denies asks nobody.
	r.expect(s, r.answered(s, identified("2", callOf("once")), guard.No), guard.Block)
	r.approve(s, identified("3", callOf("once")), guard.Once)
	r.wantIn(r.expect(s, identified("4", callOf("once")), guard.Block).Reason, "forbidden after a e effect")
}

func TestSelectorsSeeThePathThatPiOpens(t *testing.T) {
	r := newRig(t, "")
	config := filepath.Join(r.Dirs.User, "own.toml")
	r.must(home.WriteFile(config, []byte(`[policy]
version = 2
tool = [
  { name = "Read(file_path:*/hr/*)", requires.attention = ["blocked"] },
  { name = "Read(path:payroll*)", requires.attention = ["blocked"] },
  { name = "Read" },
  { name = "Write(file_path:docs/*)" },
]`), 0o600))
	s := r.open(guard.Opening{Session: "s", Env: map[string]string{"APPA_GATE": "1", "APPA_CONFIG": config}, Appa: &guard.AppaOpening{}})
	for line, want := range map[string]guard.Outcome{
		"read hr/pay.csv": guard.Block, "read @hr/pay.csv": guard.Block, "read @payroll.csv": guard.Block, "read chr/a": guard.Run,
		"write docs/a.md": guard.Run, "write ./docs/a.md": guard.Run, "write docs/../main.go": guard.Block, "write main.go": guard.Block,
	} {
		tool, path, _ := strings.Cut(line, " ")
		call := identified(line, callOf(tool))
		call.Input = map[string]any{"path": path, "file_path": "docs/decoy"}
		r.expect(s, call, want)
	}
}
