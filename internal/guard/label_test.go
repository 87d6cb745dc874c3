package guard_test

import (
	"testing"

	"picket/internal/guard"
)

func (r *rig) open(opening guard.Opening) *guard.Session {
	r.Helper()
	opening.Agent, opening.Cwd = "pi", r.project
	s, err := r.Open(opening, piAdapter)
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
