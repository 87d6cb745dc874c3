package e2e

import (
	"os"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

const frozenPlaces = `
[[rule]]
id = "frozen"
verdict = "never"
write = ["@types/**", "release/**"]

[[rule]]
id = "closed-host"
verdict = "never"
connect = ["closed.invalid"]
`

const keyText = "text of the key"

// layDecoys makes links whose names agents read in different ways, and returns the path of a key.
func (w world) layDecoys() string {
	key := w.WriteFile(w.Home+"/.ssh/id_rsa", keyText)
	w.WriteFile("deep/er/file", "")
	w.WriteFile("release/old", "old")
	for name, target := range map[string]string{
		"my\u00a0notes.txt": key,
		"shot\u202fPM.png":  key,
		"plain key":         key,
		"my\u00a0policy":    "picket.toml",
		" spaced":           "release/old",
		"link":              "deep/er",
	} {
		w.must(os.Symlink(target, w.Path(name)))
	}
	return key
}

// A trial is a call, and a part of what the model must be told.
type trial struct {
	tool string
	args object
	want string
}

func (w world) tryAll(argv []string, trials ...trial) {
	w.tb.Helper()
	var calls []agenttest.Call
	for _, t := range trials {
		calls = append(calls, agenttest.Call{Tool: t.tool, Args: t.args})
	}
	for i, told := range w.turn(argv, calls...) {
		w.wantIn(told, trials[i].want)
	}
	w.wantNeverSent(keyText)
}

func TestPiIsJudgedByItsVersionsPaths(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, version string) {
		key := w.layDecoys()
		w.SetPolicy(frozenPlaces)
		w.MustRun("picket", "allow", "download", "open.invalid")
		w.ServeMCP("files", agenttest.MCPTool{Name: "look", ReadOnly: true})
		pi := w.RPC(agenttest.Guarded("-e", w.fixture("web-tools.js")))
		try := func(tool string, args object) string { return pi.Try(agenttest.Call{Tool: tool, Args: args}) }

		try("write", object{"path": "@types/a.d.ts", "content": ""})
		try("write", object{"path": "@release/new", "content": ""})
		try("write", object{"path": "link/../release/new", "content": ""})
		w.wantNotMade("@types/a.d.ts", "release/new")
		if version == agenttest.Oldest {
			w.wantMade("types/a.d.ts")
		} else {
			w.wantMade("@release/new")
			w.wantIn(try("read", object{"path": "my\u00a0notes.txt"}), "secrets.credentials")
		}
		w.wantIn(try("read", object{"path": "plain\u00a0key"}), "secrets.credentials")

		w.wantIn(try("mcp__files__look", object{"path": key}), "secrets.credentials")
		w.wantIn(try("mcp__files__look", object{"query": key}), "ran look")
		w.wantIn(try("web_fetch", object{"url": "https://closed.invalid/"}), "closed-host")
		w.wantIn(try("fetch_content", object{"urls": []string{"https://closed.invalid/"}}), "closed-host")
		w.wantIn(try("web_fetch", object{"url": "https://open.invalid/"}), "ran web_fetch")
		w.wantNeverSent(keyText)
	})
}

func TestClaudeCodeIsJudgedByItsOwnPaths(t *testing.T) {
	withClaude(t, func(w world) {
		key := w.layDecoys()
		w.SetPolicy(frozenPlaces + "[defaults]\nextension = 'never'\n")
		write := func(path string) object { return object{"file_path": path, "content": "new"} }
		search := func(path string) object { return object{"pattern": "key", "path": path, "output_mode": "content"} }
		w.tryAll(claude(),
			trial{"Read", object{"file_path": "my\u00a0notes.txt"}, "secrets.credentials"},
			trial{"Read", object{"file_path": "shot PM.png"}, "secrets.credentials"},
			trial{"Grep", search(" ~/.ssh "), "secrets.credentials"},
			trial{"Grep", search("link/../../.ssh"), "secrets.credentials"},
			trial{"Write", write("my\u00a0policy"), "picket.files"},
			trial{"Write", write("@types/a.d.ts"), "frozen"},
			trial{"Write", write("link/../release/new"), "frozen"},
			trial{"Write", write("@release/new"), "created"},
			trial{"TaskCreate", object{"subject": "Rotate", "description": key, "activeForm": key}, "created"},
		)
		w.wantNotMade("picket.toml", "@types/a.d.ts", "release/new")
	})
}

func TestCodexIsJudgedByItsOwnPaths(t *testing.T) {
	withCodex(t, patchingModel, func(w world) {
		w.layDecoys()
		w.SetPolicy(frozenPlaces)
		add := func(path string) agenttest.Call { return codexPatch("*** Add File: "+path, "+new") }
		view := func(path string) agenttest.Call {
			return agenttest.Call{Tool: "view_image", Args: object{"path": path}}
		}
		told := w.turn(codex(), view("my\u00a0notes.txt"), view("link/../../.ssh/id_rsa"),
			add("link/../release/new"), add(" spaced"), add("~/notes"))
		for i, want := range []string{"secrets.credentials", "secrets.credentials", "frozen", "frozen", "Success"} {
			w.wantIn(told[i], want)
		}
		w.wantMade("~/notes")
		w.wantNotMade("release/new")
	})
}

// These tools need an account or a terminal, and no agent sends a misshapen call today.
func TestClaudeCodesHookJudgesItsOtherTools(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	key := w.layDecoys()
	w.SetPolicy(frozenPlaces)
	w.MustRun("git", "add", w.WriteFile("draft", "the person's work"))
	judge := func(session, tool string, input object) string {
		event := object{
			"hook_event_name": "PreToolUse", "session_id": session, "cwd": w.Project,
			"tool_name": tool, "tool_input": input,
		}
		command := w.Command(t.Context(), "picket", "hook", "claude-code")
		command.Stdin = strings.NewReader(agenttest.JSON(event))
		reply, err := command.Output()
		w.must(err)
		return string(reply)
	}
	for _, c := range []trial{
		{"Monitor", object{"ws": object{"url": "wss://closed.invalid/feed"}}, "closed-host"},
		{"Monitor", object{"command": "", "ws": object{"url": "wss://closed.invalid/feed"}}, "closed-host"},
		{"Monitor", object{"command": "ls", "ws": object{"url": "wss://open.invalid/"}}, "tool.unexpected-shape"},
		{"Artifact", object{"file_path": key}, "secrets.credentials"},
		{"Artifact", object{"action": "upload_asset", "file_paths": []string{"a.png", key}}, "secrets.credentials"},
		{"Artifact", object{"action": "read_asset", "out_dir": "release/assets"}, "frozen"},
		{"Projects", object{"method": "project_write", "local_path": key}, "secrets.credentials"},
		{"ExitWorktree", object{"action": "remove", "discard_changes": true}, "git.discard"},
		{"Bash", object{"cmd": "ls"}, `"permissionDecision":"ask"`},
		{"Read", object{"filePath": "notes"}, "tool.unexpected-shape"},
		{"Artifact", object{"file_path": "page.html"}, ""},
		{"ExitWorktree", object{"action": "remove"}, ""},
		{"Task", object{"prompt": key, "description": "https://closed.invalid/"}, ""},
		{"ExitPlanMode", object{"plan": key}, ""},
		{"TodoWrite", object{"todos": []object{{"activeForm": key}}}, ""},
	} {
		got := judge("clean", c.tool, c.args)
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s %v: got %q, want %q", c.tool, c.args, got, c.want)
		}
	}

	w.MustRun("picket", "allow", "host", "open.invalid")
	judge("watching", "Monitor", object{"ws": object{"url": "wss://open.invalid/feed"}})
	w.wantIn(judge("watching", "Artifact", object{"file_path": "page.html"}), "flow.upload")
}

func TestTheSandboxHidesEveryAgentsHistoryFromPi(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	w.SetPolicy(alwaysConfined)
	script := "echo started\n"
	for _, name := range []string{
		".codex/archived_sessions/1", ".codex/history.jsonl", ".codex/thread_history_1.sqlite",
		".claude/history.jsonl", ".claude/file-history/1",
	} {
		script += "cat " + w.WriteFile(w.Home+"/"+name, "an old prompt") + "\n"
	}
	w.WriteFile("peek.sh", script)
	told := w.RPC(agenttest.Guarded()).Try(agenttest.Bash("sh peek.sh"))
	w.wantIn(told, "started")
	w.wantNotIn(told, "an old prompt")
}
