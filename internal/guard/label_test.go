package guard_test

import (
	"testing"

	"picket/internal/guard"
	"picket/internal/testkit/guardtest"
)

func (r *rig) open(opening guard.Opening) *guard.Session {
	r.Helper()
	opening.Agent, opening.Cwd = "pi", r.Project
	s, err := r.Open(opening, guardtest.Pi)
	r.Must(err)
	return s
}

func TestOnlyACallThatRunsLowersTheLabel(t *testing.T) {
	r := newRig(t, "")
	s, dotenv := r.Session("s"), shellCall("base64 .env")
	r.Expect(s, r.Answered(s, dotenv, guard.No), guard.Block)
	r.WantNotIn(s.Brief().Footer, "has read")
	r.Approve(s, dotenv, guard.Once)
	r.Restart()
	r.WantIn(r.Session("s").Brief().Footer, "has read private data")
}

func TestAForkIsIndependent(t *testing.T) {
	r := newRig(t, "")
	origin := r.Session("origin")
	r.Expect(origin, guardtest.Call("web_search"), guard.Run)
	r.open(guard.Opening{Session: "fork", ForkOf: "origin"})
	r.Approve(origin, shellCall("base64 .env"), guard.Once)
	footer := r.open(guard.Opening{Session: "fork", ForkOf: "origin"}).Brief().Footer
	r.WantIn(footer, "has read outside text")
	r.WantNotIn(footer, "private data")
}

func TestASiblingIsLoweredOnlyOnceItsParentCanHaveSpoken(t *testing.T) {
	r := newRig(t, "")
	parent := r.Session("parent")
	writer := r.open(guard.Opening{Session: "writer", Parent: "parent"})
	r.open(guard.Opening{Session: "lead", Parent: "parent"})
	r.Expect(r.open(guard.Opening{Session: "reader", Parent: "lead"}), guardtest.Call("web_search"), guard.Run)

	sink := guardtest.Call("write", "path", "AGENTS.md")
	r.Expect(parent, sink, guard.Ask)
	r.Expect(writer, sink, guard.Run)
	r.Expect(parent, guardtest.Call("subagent", "action", "steer"), guard.Run)
	r.Expect(writer, sink, guard.Ask)
}
