package guard_test

import (
	"strings"
	"testing"
	"time"

	"picket/internal/guard"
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
	s := r.session("s")
	r.approve(s, callOf("deploy", "to", "test"), guard.Once)

	r.clock = r.clock.Add(15*time.Minute - time.Second)
	r.expect(s, callOf("deploy", "to", "staging"), guard.Run)
	r.expect(s, callOf("deploy", "to", "production"), guard.Ask)
	r.expect(s, callOf("deploy_docs", "to", "test"), guard.Ask)
	r.expect(r.session("another"), callOf("deploy", "to", "test"), guard.Ask)

	r.clock = r.clock.Add(time.Second)
	r.expect(s, callOf("deploy", "to", "test"), guard.Ask)
}

func TestRuleWithoutWindowAsksEveryTime(t *testing.T) {
	r := newRig(t, deployPolicy)
	s := r.session("s")
	r.approve(s, callOf("deploy", "to", "production"), guard.Once)
	r.expect(s, callOf("deploy", "to", "production"), guard.Ask)
}

func TestClockSetBackClosesWindow(t *testing.T) {
	r := newRig(t, deployPolicy)
	s := r.session("s")
	r.approve(s, callOf("deploy"), guard.Once)
	r.clock = r.clock.Add(-time.Hour)
	r.expect(s, callOf("deploy"), guard.Ask)
}

func TestSessionApprovalLastsUntilRevoked(t *testing.T) {
	r := newRig(t, deployPolicy)
	r.approve(r.session("s"), callOf("deploy"), guard.ForSession)
	r.approve(r.session("s"), callOf("deploy_docs"), guard.Once)
	r.restart()
	r.clock = r.clock.Add(time.Hour)
	s := r.session("s")
	r.expect(s, callOf("deploy", "to", "test"), guard.Run)

	if live, err := s.Revoke(); live != 1 || err != nil {
		t.Errorf("got %d revoked, %v, want 1", live, err)
	}
	r.restart()
	r.expect(r.session("s"), callOf("deploy"), guard.Ask)
}

func TestApprovalDoesNotOutliveAnEdit(t *testing.T) {
	r := newRig(t, deployPolicy)
	s := r.session("s")
	r.approve(s, callOf("deploy"), guard.ForSession)
	r.setPolicy("# A comment moves every rule down.\n" + deployPolicy)
	r.expect(s, callOf("deploy"), guard.Run)
	r.setPolicy(strings.Replace(deployPolicy, "deploy*", "dep*", 1))
	pending := r.answered(s, callOf("deploy"), guard.Once)
	r.setPolicy("[[rule]]\nverdict = 'never'\ntool = 'deploy'\n")
	r.expect(s, pending, guard.Block)
}

func TestAnswerApprovesOnlyItsOwnQuestion(t *testing.T) {
	r := newRig(t, deployPolicy)
	s := r.session("s")
	answered := r.answered(s, callOf("deploy", "to", "test"), guard.Once)

	otherArguments := callOf("deploy", "to", "staging")
	otherArguments.Answer = answered.Answer
	r.expect(s, otherArguments, guard.Ask)
	r.expect(r.session("another"), answered, guard.Ask)

	r.restart()
	r.expect(r.session("s"), answered, guard.Run)
}

func TestEachWayOfNotApprovingHasItsOwnReason(t *testing.T) {
	r := newRig(t, deployPolicy)
	s := r.session("s")
	for choice, want := range map[guard.Choice]string{
		guard.No: "declined", "timeout": "timed out", "abort": "aborted", "error": "failed", "changed": "changed",
		"": "failed", "approval": "failed", "trusted-parent": "failed",
	} {
		r.wantIn(r.expect(s, r.answered(s, callOf("deploy"), choice), guard.Block).Reason, want)
	}
	alone := callOf("deploy")
	alone.Asking = guard.CannotAsk
	r.wantIn(r.expect(s, alone, guard.Block).Reason, "ask the user")
}

func TestParentMustBeTrustedByEveryAskingRule(t *testing.T) {
	r := newRig(t, deployPolicy)
	s := r.session("s")
	under := func(parent string, call guard.Request) guard.Request {
		call.Parent = parent
		return call
	}
	r.expect(s, under("pipeline", callOf("deploy")), guard.Run)
	r.expect(s, under("codemode", callOf("deploy")), guard.Ask)
	r.expect(s, under("pipeline", callOf("deploy", "to", "production")), guard.Ask)
	r.expect(s, callOf("deploy"), guard.Ask)
}
