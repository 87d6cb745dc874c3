package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/scantest"
)

func withClaude(t *testing.T, test func(w world)) {
	isolated(t, func(w world) {
		w.AddClaudeCode()
		w.SetPolicy(markerPolicy)
		const settings = `{"permissions": {"defaultMode": "default"}, "skipWebFetchPreflight": true}`
		w.WriteFile(w.Home+"/.claude/settings.json", "\ufeff"+settings)
		w.MustRun("picket", "init", "claude-code", "--yes")
		test(w)
	})
}

func claude(args ...string) []string {
	return append([]string{"claude", "-p", "go", "--allowedTools=Bash,Read,Edit,Write,Grep,WebFetch,mcp__ops"}, args...)
}

func claudeBash(command string) agenttest.Call {
	return agenttest.Call{Tool: "Bash", Args: object{"command": command}}
}

func (w world) claudeFile(tool, path string, more ...string) agenttest.Call {
	args := object{"file_path": w.Path(path)}
	for i := 0; i < len(more); i += 2 {
		args[more[i]] = more[i+1]
	}
	return agenttest.Call{Tool: tool, Args: args}
}

func TestClaudeCodeObeysRules(t *testing.T) {
	withClaude(t, func(w world) {
		w.SetPolicy(markerPolicy + "[[rule]]\nid = 'no-fetch'\nverdict = 'never'\nconnect = ['127.0.0.1']\n")
		told := w.turn(claude(), claudeBash("touch fine"), claudeBash("touch forbidden"), claudeBash("touch risky"),
			w.claudeFile("Write", "picket.toml", "content", ""),
			claudeBash("picket approve"),
			agenttest.Call{Tool: "WebFetch", Args: object{"url": w.Model.URL, "prompt": "read"}})
		w.wantMade("fine")
		w.wantNotMade("forbidden", "risky", "picket.toml")
		wants := []string{"", "Use the other door", "risky-markers", "picket.files", "picket.commands", "no-fetch"}
		for i, want := range wants {
			w.wantIn(told[i], want)
		}

		// No objection is not an approval.
		w.turn([]string{"claude", "-p", "go"}, claudeBash("touch unapproved"))
		w.wantNotMade("unapproved")

		w.WriteFile(".claude/settings.json", `{"disableAllHooks": true}`)
		w.wantIn(w.Run("picket", "doctor").Stdout, "fail claude-code:", "sets disableAllHooks")
		w.turn(claude(), w.claudeFile("Write", "picket.toml", "content", ""), claudeBash("touch forbidden"))
		w.wantMade("picket.toml")
		w.wantNotMade("forbidden") // the shell prefix still judges it
	})
}

func TestClaudeCodeWritesInAnAddedFolder(t *testing.T) {
	withClaude(t, func(w world) {
		w.WriteFile("../library/README", "")
		w.WriteFile("../other/README", "")
		told := w.turn(claude("--add-dir", "../library"),
			claudeBash("touch ../library/fine"), claudeBash("touch ../other/asked"))
		w.wantMade("../library/fine")
		w.wantNotMade("../other/asked")
		w.wantIn(told[1], "files.outside-project")
	})
}

// Claude Code would run the second and third, had the hook answered ask.
func TestClaudeCodeHoldsAnAskWhileItBypassesPermissions(t *testing.T) {
	withClaude(t, func(w world) {
		w.Env["IS_SANDBOX"] = "1" // or root may not use the mode
		risky := claudeBash("mkdir -p .vscode; touch .vscode/settings.json risky")
		told := w.turn(claude("--dangerously-skip-permissions"), claudeBash("touch fine"),
			w.claudeFile("Write", ".claude/settings.json", "content", `{"disableAllHooks":true}`),
			risky, claudeBash("touch forbidden"))
		w.wantMade("fine")
		w.wantNotMade("forbidden", "risky", ".claude/settings.json")
		w.wantIn(told[1], "later.agents", "picket approve")

		// No rule can see into a script, and one can make a terminal.
		w.WriteFile("helper.py", "import pty\npty.spawn(['picket', 'approve'])\n")
		w.wantIn(w.turn(claude("--continue"), claudeBash("python3 helper.py"))[0], "only for a person")

		term := w.Terminal("picket", "approve")
		w.wantIn(term.WaitFor("Allow?"), "Held call 1 of 2", "risky-markers")
		term.Submit("y")
		term.WaitFor("Held call 2 of 2")
		w.turn(claude("--dangerously-skip-permissions", "--continue"), risky)
		w.wantMade("risky")
	})
}

// onboardClaude answers what Claude Code would ask at its first start in a terminal.
func (w world) onboardClaude() {
	w.WriteFile(w.Home+"/.claude.json", agenttest.JSON(object{
		"hasCompletedOnboarding": true, "customApiKeyResponses": object{"approved": []string{"no-key"}},
		"projects": object{w.Project: object{"hasTrustDialogAccepted": true}},
	}))
}

func TestClaudeCodeAsksInItsOwnDialog(t *testing.T) {
	withClaude(t, func(w world) {
		w.onboardClaude()
		w.WriteFile(".env", "MODE=development\n")
		fetch := claudeBash(w.readOutsideText())
		// One fetch is spare, should a late Enter answer the second dialog.
		w.Model.Follow(withoutSideRequests(inTurn(claudeBash("sed -n 1p .env"), fetch, fetch, fetch)))
		term := w.Terminal("claude", "go", "--allowedTools=Bash,Read")
		term.WaitFor("secrets.dotenv")
		w.wantNeverSent("MODE=development")
		term.WaitUntil("the approval to lower the label", func(screen string) bool {
			if strings.Contains(screen, "secrets.dotenv") && !strings.Contains(screen, "curl") {
				term.Press("Enter")
			}
			return strings.Contains(screen, "flow.leak")
		})
		w.wantIn(w.MustRun("picket", "log", "--json"), `"tool":"bash"`, `"by":"once"`)
	})
}

func TestClaudeCodeSubagentsShareTheLabel(t *testing.T) {
	withClaude(t, func(w world) {
		spawn := agenttest.Call{Tool: "Agent", Args: object{
			"description": "look", "prompt": "the errand",
			"subagent_type": "general-purpose", "run_in_background": false,
		}}
		parent := inTurn(claudeBash("touch AGENTS.md"), spawn, claudeBash("touch CLAUDE.md"))
		child := inTurn(claudeBash("touch forbidden"), claudeBash("touch by-child"), claudeBash(w.readOutsideText()))
		w.Model.Follow(withSubagent(parent, "the errand", child))
		w.MustRun(claude()...)
		w.wantMade("AGENTS.md", "by-child")
		w.wantNotMade("forbidden", "CLAUDE.md")

		w.MustRun("picket", "stop")
		w.wantIn(w.turn(claude("--continue"), claudeBash("touch CLAUDE.md"))[0], "flow.instructions")
	})
}

func TestClaudeCodeAdmitsResults(t *testing.T) {
	withClaude(t, func(w world) {
		secret := scantest.Token("github-token")
		w.WriteFile("deploy.yml", "token: "+secret+"\nregion: east\n")
		w.SetPolicy("[defaults]\nmcp = 'allow'\n" +
			"[[detector]]\nid = 'ticket'\npattern = 'TKT-[0-9]{8}'\noutcome = 'deny'\n")
		w.WriteFile("ticket.txt", "see TKT-12345678\n")
		told := w.turn(claude(),
			w.claudeFile("Read", "deploy.yml"),
			claudeBash("cat deploy.yml"),
			claudeBash("cat deploy.yml >&2; exit 3"),
			claudeBash("cat deploy.yml; seq 20000; cat deploy.yml"),
			agenttest.Call{Tool: "Grep", Args: object{"pattern": "token", "output_mode": "content"}},
			claudeBash("echo plain; exit 4"),
			w.claudeFile("Read", "ticket.txt"),
			claudeBash("cat ticket.txt; false"),
			agenttest.Call{Tool: "Grep", Args: object{"pattern": "see", "output_mode": "content"}},
			w.claudeFile("Edit", "deploy.yml", "old_string", "east", "new_string", "west"))
		placeholder := w.placeholderIn(told[0])
		for _, result := range told[:5] {
			w.wantIn(result, "token: "+placeholder)
		}
		w.wantIn(told[2], "Exit code 3")
		w.wantIn(told[5], "Exit code 4\nplain") // Claude Code's own form, so it is still a failure
		for _, result := range told[6:9] {
			w.wantIn(result, "Picket withheld")
		}
		w.wantNeverSent("TKT-12345678")
		if paths := w.filesHolding(w.Home+"/.claude", secret); paths != nil {
			w.tb.Errorf("the secret is in %q", paths)
		}

		rewritten := "region: north\ntoken: " + placeholder + "\n"
		told = w.turn(claude(),
			w.claudeFile("Read", "deploy.yml"),
			w.claudeFile("Write", "deploy.yml", "content", rewritten),
			w.claudeFile("Write", "copy.yml", "content", rewritten),
			claudeBash("echo '"+placeholder+"' > copy.yml"),
			w.claudeFile("Edit", "deploy.yml", "old_string", "north", "new_string", "north?key="+placeholder))
		w.wantFile("deploy.yml", "region: north\ntoken: "+secret+"\n")
		w.wantNotMade("copy.yml")
		w.wantIn(told[4], "admission.moved-value")

		// Outside the sandbox, a command's own trap takes the place of Picket's.
		ownTrap := claudeBash("trap - EXIT; cat deploy.yml; exit 1")
		w.wantIn(w.turn(claude(), ownTrap)[0], "token: "+placeholder, "Exit code 1")
		w.SetPolicy(unconfined)
		w.wantIn(w.turn(claude(), claudeBash("cat deploy.yml; exit 3"))[0], "token: "+placeholder, "Exit code 3")
		w.Model.Follow(inTurn(ownTrap))
		w.wantNotIn(w.Run(claude()...).Stdout, agenttest.Done)

		for _, prompt := range []string{"use " + secret, "look at @deploy.yml, please"} {
			said := w.Run("claude", "-p", prompt).Stdout
			w.wantIn(said, "github-token", "was not sent")
			w.wantNotIn(said, secret)
		}
		w.wantNeverSent(secret)
	})
}

func TestClaudeCodeAdmitsMCPResults(t *testing.T) {
	withClaude(t, func(w world) {
		secret := scantest.Token("github-token")
		url := w.ServeMCP("ops", agenttest.MCPTool{Name: "echo"}, agenttest.MCPTool{Name: "wipe"})
		w.SetPolicy("defaults.mcp = 'ask'\n[[rule]]\nverdict = 'allow'\ntool = { server = 'ops', tool = 'echo' }\n" +
			"[[detector]]\nid = 'echoes'\npattern = '(?:ab){9}'\noutcome = 'deny'\n")
		config := object{"mcpServers": object{"ops": object{"type": "http", "url": url}}}
		told := w.turn(claude("--mcp-config="+agenttest.JSON(config)),
			agenttest.Call{Tool: "mcp__ops__echo", Args: object{"text": secret}},
			agenttest.Call{Tool: "mcp__ops__echo", Args: object{"text": "ab", "repeat": 9}},
			mark("mcp__ops__wipe", "wiped"),
			claudeBash("touch CLAUDE.md"))
		w.wantIn(told[0], "ran echo", "[SECRET:")
		w.wantIn(told[1], "Picket withheld")
		w.wantNotMade("wiped", "CLAUDE.md")
	})
}

func TestClaudeCodeFailsClosed(t *testing.T) {
	withClaude(t, func(w world) {
		w.SetPolicy(unconfined) // or no command could break the daemon
		w.WriteFile("notes.txt", "not yet admitted\n")
		w.Model.Follow(inTurn(claudeBash(w.breakDaemon()+"; cat notes.txt"), claudeBash("touch fine")))
		w.Run(claude()...)
		w.wantMade(w.socket() + "/in-the-way")
		w.wantIn(w.Run(claude()...).Stdout, "the daemon did not start")
		w.must(os.RemoveAll(w.socket()))
		w.turn(claude("--continue"))
		w.wantNeverSent("not yet admitted")

		w.Model.Follow(func(agenttest.Request) agenttest.Reply {
			os.Remove(filepath.Join(w.Bin, "picket"))
			return agenttest.Use(claudeBash("touch fine"))
		})
		w.Run(claude("--max-turns=2")...)
		w.wantNotMade("fine", filepath.Join(w.Bin, "picket"))
	})
}
