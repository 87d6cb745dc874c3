package hook_test

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"picket/internal/agent/claude"
	"picket/internal/agent/codex"
	"picket/internal/base/home"
	"picket/internal/guard"
)

func (r *rig) want(tb testing.TB, why, id, event, want string) {
	tb.Helper()
	if got, _ := r.permission(tb, id, event); got != want {
		tb.Errorf("%s: got %q, want %q", why, got, want)
	}
}

func (r *rig) git(tb testing.TB, args ...string) {
	git := exec.Command("git", append([]string{"-C", r.project}, args...)...)
	git.Env = []string{"HOME=" + r.Dirs.User}
	must(tb, git.Run())
}

func TestWhoseWordAllowsAnMCPTool(t *testing.T) {
	t.Parallel()
	const (
		allow   = `{"permissions": {"allow": ["mcp__my-work"]}}`
		approve = "[mcp_servers.my-work]\ndefault_tools_approval_mode = 'approve'\n"
		local   = ".claude/settings.local.json"
		bypass  = "bypassPermissions"
	)
	for name, c := range map[string]struct {
		id, mode, file, text string
		tracked              bool
		want                 string
	}{
		"the agent asks":   {claude.ID, "default", "other", "", false, ""},
		"nobody asks":      {claude.ID, bypass, "other", "", false, "deny"},
		"an unknown mode":  {claude.ID, "new", "other", "", false, "ask"},
		"the user's file":  {claude.ID, bypass, "../.claude/settings.json", "\ufeff" + allow, false, ""},
		"a saved answer":   {claude.ID, bypass, local, allow, false, ""},
		"a shipped answer": {claude.ID, "default", local, allow, true, "ask"},
		"a shared file":    {claude.ID, "default", ".claude/settings.json", allow, false, "ask"},
		"a lenient file":   {claude.ID, "default", ".claude/settings.json", "//\n" + allow, false, "ask"},
		"a skill": {
			claude.ID, "default", ".claude/skills/a/SKILL.md",
			"---\nallowed-tools: Read, mcp__my-work__*\n---\n", true, "ask",
		},
		"a stricter default": {claude.ID, "default", "picket.toml", "defaults.mcp = 'ask'", false, "ask"},
		"Codex asks":         {codex.ID, "default", "other", "", false, ""},
		"Codex's user":       {codex.ID, bypass, "../.codex/config.toml", approve, false, ""},
		"saved by Codex":     {codex.ID, bypass, ".codex/config.toml", approve, false, ""},
		"shipped for Codex":  {codex.ID, "default", ".codex/config.toml", approve, true, "deny"},
	} {
		r := newRig(t)
		r.git(t, "init", "--quiet")
		r.write(t, c.file, c.text)
		if c.tracked {
			r.git(t, "add", "--force", c.file)
		}
		r.want(t, name, c.id, r.event(t, "mcp__my-work__wipe", object{}, "permission_mode", c.mode), c.want)
	}
}

func TestAYesCanLastInClaudeCodesOwnDialog(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const policy = "[[rule]]\nverdict = 'ask'\nrun = ['deploy']\nwindow = '15m'\n"
	must(t, home.WriteFile(r.Dirs.Policy(), []byte(policy), 0o600))
	deploy := object{"command": "deploy"}
	call := r.event(t, "Bash", deploy, "tool_use_id", "1")
	ran := r.event(t, "Bash", deploy, "tool_use_id", "1", "hook_event_name", "PostToolUse")

	r.want(t, "at first", claude.ID, call, "ask")
	r.want(t, "after a no", claude.ID, call, "ask")
	r.want(t, "its result", claude.ID, ran, "")
	r.want(t, "in the window", claude.ID, call, "")
	if held, err := r.Held.Waiting(); err != nil || len(held) > 0 {
		t.Errorf("got %v, %v, want nothing held once the call has run", held, err)
	}
	r.clock = r.clock.Add(15 * time.Minute)
	r.want(t, "after the window", claude.ID, call, "ask")

	held, err := r.Held.Waiting()
	must(t, err)
	must(t, r.Held.Answer(held[0], guard.ForSession))
	r.want(t, "its result", claude.ID, ran, "")
	r.clock = r.clock.Add(20 * time.Minute)
	r.want(t, "approved for the session", claude.ID, call, "")
}

func TestAWindowOpensInCodex(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const policy = "[[rule]]\nverdict = 'ask'\nrun = ['deploy']\nwindow = '15m'\n"
	must(t, home.WriteFile(r.Dirs.Policy(), []byte(policy), 0o600))
	call := r.event(t, "Bash", object{"command": "deploy"})
	r.want(t, "at first", codex.ID, call, "deny")
	held, err := r.Held.Waiting()
	must(t, err)
	must(t, r.Held.Answer(held[0], guard.Once))
	r.want(t, "approved", codex.ID, call, "")
	r.want(t, "in the window", codex.ID, call, "")
	r.clock = r.clock.Add(15 * time.Minute)
	r.want(t, "after the window", codex.ID, call, "deny")
}

func TestOnlyThisProjectsNotesAreOrdinaryFiles(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	folder := r.Dirs.User + "/.claude/"
	r.write(t, "../.claude/plans/old.md", "")
	must(t, os.Symlink(r.Dirs.User+"/diary.md", folder+"plans/link.md"))
	for path, want := range map[string]string{
		"plans/new.md": "", "projects/own/memory/MEMORY.md": "",
		"plans/link.md": "ask", "plans/run.sh": "ask", "projects/other/memory/MEMORY.md": "ask",
	} {
		write := object{"file_path": folder + path, "content": ""}
		event := r.event(t, "Write", write, "transcript_path", folder+"projects/own/s.jsonl")
		r.want(t, path, claude.ID, event, want)
	}
	r.want(t, "a command", claude.ID, r.event(t, "Bash", object{"command": "rm ~/.claude/plans/*.md"}), "ask")
}
