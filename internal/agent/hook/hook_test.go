package hook_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"picket/internal/agent"
	"picket/internal/agent/all"
	"picket/internal/agent/claude"
	"picket/internal/agent/codex"

	"picket/internal/agent/hook"
	"picket/internal/base/home"
	"picket/internal/base/strictjson"
	"picket/internal/guard"
	"picket/internal/guard/state"
	"picket/internal/store"
	"picket/internal/testkit/scantest"
)

type object = map[string]any

// A rig is a guard with a project and a clock of its own.
type rig struct {
	*guard.Guard
	project string
	clock   time.Time
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func newRig(tb testing.TB) *rig {
	root := tb.TempDir()
	dirs := home.Dirs{User: root, Config: filepath.Join(root, "config"), State: filepath.Join(root, "state")}
	must(tb, dirs.MakeState())
	db, err := store.Open(dirs.State)
	must(tb, err)
	tb.Cleanup(func() { db.Close() })
	r := &rig{project: filepath.Join(root, "project"), clock: time.Now()}
	r.Guard = guard.New(guard.Config{Dirs: dirs, Store: db, Now: func() time.Time { return r.clock }})
	r.write(tb, "picket.toml", "[[rule]]\nverdict = 'never'\nwrite = ['frozen']\n")
	return r
}

func (r *rig) write(tb testing.TB, name, text string) {
	must(tb, home.WriteFile(filepath.Join(r.project, name), []byte(text), 0o600))
}

// event is a PreToolUse in the project, unless the fields say otherwise.
func (r *rig) event(tb testing.TB, tool string, input object, fields ...any) string {
	event := object{
		"hook_event_name": "PreToolUse", "session_id": "s", "cwd": r.project, "tool_name": tool, "tool_input": input,
	}
	for i := 0; i < len(fields); i += 2 {
		event[fields[i].(string)] = fields[i+1]
	}
	text, err := strictjson.Marshal(event)
	must(tb, err)
	return string(text)
}

// permission is empty for no objection.
func (r *rig) permission(tb testing.TB, id, event string) (string, *hook.Reply) {
	tb.Helper()
	adapter, err := all.Find[agent.Hooked](id)
	must(tb, err)
	answer, err := adapter.Answer(r.Guard, agent.HookRequest{Event: event})
	must(tb, err)
	reply, _ := answer.(*hook.Reply)
	if reply == nil || reply.Specific == nil {
		return "", reply
	}
	return reply.Specific.Permission, reply
}

func TestAnApprovalCoversOneExactCall(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	sudo := object{"command": "sudo true"}
	call := r.event(t, "Bash", sudo)
	expect := func(why, event, want string) {
		t.Helper()
		if got, _ := r.permission(t, codex.ID, event); got != want {
			t.Fatalf("%s: got %q, want %q", why, got, want)
		}
	}
	answer := func(choice guard.Choice) {
		t.Helper()
		expect("before an answer", call, "deny")
		held, err := r.Held.Waiting()
		must(t, err)
		must(t, r.Held.Answer(held[0], choice))
	}

	answer(guard.No)
	answer(guard.Once)
	expect("another command", r.event(t, "Bash", object{"command": "sudo false"}), "deny")
	expect("another session", r.event(t, "Bash", sudo, "session_id", "other"), "deny")
	expect("another folder", r.event(t, "Bash", sudo, "cwd", r.Dirs.User), "deny")
	expect("the approved call", call, "")

	answer(guard.Once)
	r.clock = r.clock.Add(state.HeldLife)
	if held, err := r.Held.Waiting(); err != nil || len(held) > 0 {
		t.Errorf("got %v, %v, want nothing held for longer than %v", held, err, state.HeldLife)
	}
	answer(guard.ForSession)
	expect("approved for the session", call, "")
	expect("and again", call, "")
}

func TestAHeldCallIsApprovedForGood(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	push := func(branch, session string) string {
		event := r.event(t, "Bash", object{"command": "git push -f origin " + branch}, "session_id", session)
		permission, _ := r.permission(t, codex.ID, event)
		return permission
	}
	push("wip", "first")
	held, err := r.Held.Waiting()
	must(t, err)
	if !strings.Contains(held[0].Always, "git push -f origin wip") {
		t.Fatalf("the person is shown %q", held[0].Always)
	}
	must(t, r.Held.Answer(held[0], guard.Always))
	got := []string{push("wip", "first"), push("wip", "later"), push("main", "later")}
	if !slices.Equal(got, []string{"", "", "deny"}) {
		t.Errorf("got %q", got)
	}
}

// FuzzEvent checks that any input gets an answer that its agent obeys.
func FuzzEvent(f *testing.F) {
	r := newRig(f)
	for _, event := range []string{
		r.event(f, "Bash", object{"command": "sudo true"}),
		r.event(f, "Bash", object{"command": []any{"touch", "frozen"}}),
		r.event(f, "Edit", object{"file_path": "frozen", "old_string": "a", "new_string": 1}),
		r.event(f, "Grep", object{"pattern": "a", "glob": "*.go, *.md"}),
		r.event(f, "Read", nil, "hook_event_name", "PostToolUse",
			"tool_response", object{"type": "image", "file": object{}, "more": []any{nil, "a"}}),
		r.event(f, "", nil, "hook_event_name", "PostToolBatch", "tool_calls", []any{object{"tool_response": "a"}}),
		r.event(f, "", nil, "hook_event_name", "UserPromptSubmit", "prompt", `see @picket.toml and @"a b"`),
		`{"hook_event_name":"PreToolUse"}`, `{"hook_event_name":"Stop","hook_event_name":"PreToolUse"}`,
		"[]", "null", "",
	} {
		f.Add(true, event)
		f.Add(false, event)
	}
	f.Fuzz(func(t *testing.T, isCodex bool, event string) {
		var adapter agent.Hooked = claude.Adapter{}
		fatal := "allow" // it would skip the agent's own prompt
		if isCodex {
			adapter = codex.Adapter{}
			fatal = "ask" // the call would run
		}
		answer, err := adapter.Answer(r.Guard, agent.HookRequest{Event: event})
		if err != nil {
			answer = adapter.Refuse(event, err)
		}
		reply, _ := answer.(*hook.Reply)
		if reply == nil {
			if err == nil && strictjson.Unmarshal([]byte(event), &object{}) != nil {
				t.Fatal("no objection to an event that is not JSON")
			}
			return
		}
		_, unwritable := strictjson.Marshal(reply)
		must(t, unwritable)
		switch s := reply.Specific; {
		case reply.Decision != "" && reply.Reason == "":
			t.Fatal("a block has no reason")
		case s == nil:
		case s.Permission == fatal, s.Permission == "deny" && s.Reason == "", s.Permission == "allow" && s.Input == nil,
			err != nil && s.Event == "PreToolUse" && s.Permission != "deny", isCodex && s.Event != "PreToolUse":
			t.Fatalf("%s would not obey %+v (error: %v)", adapter.Info().Name, s, err)
		}
	})
}

// FuzzPatch checks that a patch gets past no rule on a file that it names, and
// that a value is put back only into the file that holds it.
func FuzzPatch(f *testing.F) {
	r := newRig(f)
	secret := scantest.Token("github-token")
	r.write(f, "holder", "token: "+secret+"\nregion: east\n")
	result := r.event(f, "Bash", object{"command": "true"}, "hook_event_name", "PostToolUse", "tool_response", secret)
	_, seen := r.permission(f, codex.ID, result)
	placeholder := seen.Reason
	judge := func(tb testing.TB, body string) (string, *hook.Reply) {
		patch := "*** Begin Patch\n" + strings.ReplaceAll(body, "$", placeholder) + "\n*** End Patch\n"
		return r.permission(tb, codex.ID, r.event(tb, "apply_patch", object{"command": patch}))
	}
	for body, want := range map[string]string{
		"*** Add File: a\n+text": "",
		"*** Update File: holder\n@@\n token: $\n-region: east\n+region: west\n*** End of File": "allow",
		"*** Add File: holder\n+token: $\n*** Delete File: a":                                   "allow",
		"*** Add File: a\n+token: $":                                                            "deny",
		"*** Update File: holder\n*** Move to: a\n@@\n token: $":                                "deny",
		"*** Update File: a\n@@\n *** Add File: holder\n+token: $":                              "deny",
		"*** Add File: a\r\n+text\r\n  *** Delete File: frozen\r":                               "deny",
		"*** Update File: a\n*** Move to: frozen":                                               "deny",
		"--- a/a\n+++ b/a": "deny",
	} {
		if got, _ := judge(f, body); got != want {
			f.Errorf("%q: got %q, want %q", body, got, want)
		}
		f.Add(body)
	}
	namesFrozen := regexp.MustCompile(`(?m)^[ \t]*\*\*\* (\w+ File|Move to): frozen[ \t\r]*$`)
	header := regexp.MustCompile(`^\*\*\* (?:Add File|Update File|Delete File|Move to):(.*)`)
	f.Fuzz(func(t *testing.T, body string) {
		permission, reply := judge(t, body)
		if found := namesFrozen.FindString(body); permission != "deny" && header.MatchString(strings.TrimSpace(found)) {
			t.Fatalf("got %q for a patch with %q", permission, found)
		}
		if permission != "allow" {
			return
		}
		var file string
		for line := range strings.Lines(reply.Specific.Input.(object)["command"].(string)) {
			if match := header.FindStringSubmatch(line); match != nil {
				file = filepath.Base(filepath.Clean(strings.TrimSpace(match[1])))
			}
			if strings.Contains(line, placeholder) || strings.Contains(line, secret) && file != "holder" {
				t.Fatalf("%q would be written to %q", line, file)
			}
		}
	})
}

func TestCopilotsFileToolsAreJudgedByTheirPath(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.want(t, "view", claude.ID, r.event(t, "Read", object{"path": "notes"}), "")
	r.want(t, "create", claude.ID, r.event(t, "Write", object{"path": "notes", "file_text": "a"}), "")
	r.want(t, "edit", claude.ID, r.event(t, "Edit", object{"path": "notes", "old_str": "a", "new_str": "b"}), "")
	r.want(t, "a rule", claude.ID, r.event(t, "Write", object{"path": "frozen", "file_text": "a"}), "deny")
	r.want(t, "both names", claude.ID, r.event(t, "Write", object{"path": "notes", "file_path": "frozen"}), "deny")
}
