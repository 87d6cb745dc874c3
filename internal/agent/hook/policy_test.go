package hook_test

import (
	"strings"
	"testing"

	"picket/internal/agent/claude"
	"picket/internal/agent/codex"

	"picket/internal/base/home"
	"picket/internal/base/strictjson"
	"picket/internal/guard"
)

func TestTurnThatIsUnderWayGetsNoResultWithoutAGoodPolicy(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	must(t, home.WriteFile(r.Dirs.Policy(), []byte("[[rules]]"), 0o600))
	for _, c := range []struct{ agent, event, want string }{
		{codex.ID, "UserPromptSubmit", "picket.toml:1:3"},
		{codex.ID, "PostToolUse", "withheld this result"},
		{claude.ID, "UserPromptSubmit", "picket uninstall"},
		{claude.ID, "PostToolUse", "withheld this result"},
		{claude.ID, "PostToolBatch", `"decision":"block"`},
	} {
		result := object{"stdout": "the output"}
		event := r.event(t, "Bash", object{"command": "ls"}, "hook_event_name", c.event, "tool_response", result)
		_, reply := r.permission(t, c.agent, event)
		text, err := strictjson.Marshal(reply)
		must(t, err)
		if !strings.Contains(string(text), c.want) || strings.Contains(string(text), "the output") {
			t.Errorf("%s %s: got %s, want %q", c.agent, c.event, text, c.want)
		}
	}
}

func TestHeldCallUnderAFaultyPolicyIsApprovedOnlyOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.write(t, "picket.toml", "[[rules]]")
	call := r.event(t, "Bash", object{"command": "ls"})
	if _, reply := r.permission(t, codex.ID, call); !strings.Contains(reply.Message, "picket.toml:1:3") {
		t.Errorf("the person is told %q", reply.Message)
	}
	held, err := r.Held.Waiting()
	must(t, err)
	if held[0].Covers != "" {
		t.Errorf("an approval of %s is offered", held[0].Covers)
	}
	must(t, r.Held.Answer(held[0], guard.ForSession))
	if _, reply := r.permission(t, codex.ID, call); reply != nil {
		t.Errorf("got %+v, want the call to run, and no second notice", reply)
	}
	if got, _ := r.permission(t, codex.ID, call); got != "deny" {
		t.Errorf("got %q for a second call", got)
	}
}

func TestAdviceOnThePolicyIsToldOnce(t *testing.T) {
	t.Parallel()
	for _, agent := range []string{claude.ID, codex.ID} {
		r := newRig(t)
		must(t, home.WriteFile(r.Dirs.Policy(), []byte("[[rule]]\nverdict = 'ask'\ntool = 'Read'"), 0o600))
		prompt := r.event(t, "Bash", object{}, "hook_event_name", "UserPromptSubmit")
		_, reply := r.permission(t, agent, prompt)
		if reply == nil || !strings.Contains(reply.Message, `Write tool = "read"`) {
			t.Errorf("%s: got %+v, want the line that works", agent, reply)
		}
		_, reply = r.permission(t, agent, prompt)
		if reply != nil && reply.Message != "" {
			t.Errorf("%s: the person is told again: %q", agent, reply.Message)
		}
	}
}
