package guard_test

import (
	"strings"
	"testing"
	"time"

	"picket/internal/guard"
	"picket/internal/testkit/guardtest"
)

const deployPolicy = `
[[rule]]
id = "deploys"
verdict = "ask"
tool = "deploy*"
window = "15m"
trusted_parents = ["pipeline"]

[[rule]]
id = "production"
verdict = "ask"
tool = "deploy"
args = { to = "production" }
`

func TestWindowCoversOneToolUnderOneSetOfRules(t *testing.T) {
	r := newRig(t, deployPolicy)
	s := r.Session("s")
	r.Approve(s, guardtest.Call("deploy", "to", "test"), guard.Once)

	r.Clock = r.Clock.Add(15*time.Minute - time.Second)
	r.Expect(s, guardtest.Call("deploy", "to", "staging"), guard.Run)
	r.Expect(s, guardtest.Call("deploy", "to", "production"), guard.Ask)
	r.Expect(s, guardtest.Call("deploy_docs", "to", "test"), guard.Ask)
	r.Expect(r.Session("another"), guardtest.Call("deploy", "to", "test"), guard.Ask)

	r.Clock = r.Clock.Add(time.Second)
	r.Expect(s, guardtest.Call("deploy", "to", "test"), guard.Ask)
}

func TestRuleWithoutWindowAsksEveryTime(t *testing.T) {
	r := newRig(t, deployPolicy)
	s := r.Session("s")
	r.Approve(s, guardtest.Call("deploy", "to", "production"), guard.Once)
	r.Expect(s, guardtest.Call("deploy", "to", "production"), guard.Ask)
}

func TestClockSetBackClosesWindow(t *testing.T) {
	r := newRig(t, deployPolicy)
	s := r.Session("s")
	r.Approve(s, guardtest.Call("deploy"), guard.Once)
	r.Clock = r.Clock.Add(-time.Hour)
	r.Expect(s, guardtest.Call("deploy"), guard.Ask)
}

func TestSessionApprovalLastsUntilRevoked(t *testing.T) {
	r := newRig(t, deployPolicy)
	r.Approve(r.Session("s"), guardtest.Call("deploy"), guard.ForSession)
	r.Approve(r.Session("s"), guardtest.Call("deploy_docs"), guard.Once)
	r.Restart()
	r.Clock = r.Clock.Add(time.Hour)
	s := r.Session("s")
	r.Expect(s, guardtest.Call("deploy", "to", "test"), guard.Run)

	if live, err := s.Revoke(); live != 1 || err != nil {
		t.Errorf("got %d revoked, %v, want 1", live, err)
	}
	r.Restart()
	r.Expect(r.Session("s"), guardtest.Call("deploy"), guard.Ask)
}

func TestApprovalDoesNotOutliveAnEdit(t *testing.T) {
	r := newRig(t, deployPolicy)
	s := r.Session("s")
	r.Approve(s, guardtest.Call("deploy"), guard.ForSession)
	r.SetPolicy("# A comment moves every rule down.\n" + deployPolicy)
	r.Expect(s, guardtest.Call("deploy"), guard.Run)
	r.SetPolicy(strings.Replace(deployPolicy, "deploy*", "dep*", 1))
	pending := r.Answered(s, guardtest.Call("deploy"), guard.Once)
	r.SetPolicy("[[rule]]\nverdict = 'never'\ntool = 'deploy'\n")
	r.Expect(s, pending, guard.Block)
}

func TestAnswerApprovesOnlyItsOwnQuestion(t *testing.T) {
	r := newRig(t, deployPolicy)
	s := r.Session("s")
	answered := r.Answered(s, guardtest.Call("deploy", "to", "test"), guard.Once)

	otherArguments := guardtest.Call("deploy", "to", "staging")
	otherArguments.Answer = answered.Answer
	r.Expect(s, otherArguments, guard.Ask)
	r.Expect(r.Session("another"), answered, guard.Ask)

	r.Restart()
	r.Expect(r.Session("s"), answered, guard.Run)
}

func TestEachWayOfNotApprovingHasItsOwnReason(t *testing.T) {
	r := newRig(t, deployPolicy)
	s := r.Session("s")
	for choice, want := range map[guard.Choice]string{
		guard.No: "declined", "timeout": "timed out", "abort": "aborted", "error": "failed", "changed": "changed",
		"": "failed", "approval": "failed", "trusted-parent": "failed",
	} {
		r.WantIn(r.Expect(s, r.Answered(s, guardtest.Call("deploy"), choice), guard.Block).Reason, want)
	}
	alone := guardtest.Call("deploy")
	alone.Asking = guard.CannotAsk
	r.WantIn(r.Expect(s, alone, guard.Block).Reason, "ask the user")
}

func TestParentMustBeTrustedByEveryAskingRule(t *testing.T) {
	r := newRig(t, deployPolicy)
	s := r.Session("s")
	under := func(parent string, call guard.Request) guard.Request {
		call.Parent = parent
		return call
	}
	r.Expect(s, under("pipeline", guardtest.Call("deploy")), guard.Run)
	r.Expect(s, under("codemode", guardtest.Call("deploy")), guard.Ask)
	r.Expect(s, under("pipeline", guardtest.Call("deploy", "to", "production")), guard.Ask)
	r.Expect(s, guardtest.Call("deploy"), guard.Ask)
}
