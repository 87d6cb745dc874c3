package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

func (w world) serveWork() (url string) {
	return w.ServeMCP("work", agenttest.MCPTool{Name: "look", ReadOnly: true},
		agenttest.MCPTool{Name: "comment"}, agenttest.MCPTool{Name: "wipe"})
}

// tenCalls are of two tools, and leave the markers 0 to 9.
func tenCalls(call func(tool, marker string) agenttest.Call) (calls []agenttest.Call, markers []string) {
	for i := range 10 {
		markers = append(markers, fmt.Sprint(i))
		calls = append(calls, call([]string{"look", "comment"}[i%2], markers[i]))
	}
	return calls, markers
}

func claudeWork(tool, marker string) agenttest.Call { return mark("mcp__work__"+tool, marker) }

func (w world) claudeWithWork(args ...string) []string {
	config := object{"mcpServers": object{"work": object{"type": "http", "url": w.serveWork()}}}
	return append([]string{"claude", "go", "--mcp-config=" + agenttest.JSON(config)}, args...)
}

// Headless, a call that asks does not run.
func TestClaudeCodeAsksNoMoreThanWithoutPicket(t *testing.T) {
	isolated(t, func(w world) {
		w.AddClaudeCode()
		w.WriteFile(w.Home+"/.claude/settings.json",
			`{"permissions": {"defaultMode": "default", "allow": ["mcp__work__look", "mcp__work__comment"]}}`)
		w.MustRun("picket", "init", "claude-code", "--yes")
		projects := w.Home + "/.claude/projects/"
		memory := projects + regexp.MustCompile(`[^a-zA-Z0-9]`).ReplaceAllString(w.Project, "-") + "/memory/"
		write := func(path string) agenttest.Call { return w.claudeFile("Write", path, "content", "a note\n") }
		calls, markers := tenCalls(claudeWork)
		calls = append([]agenttest.Call{write(memory + "MEMORY.md")}, calls...)
		calls = append(calls, write(memory+"later.md"), claudeWork("wipe", "wiped"))
		told := w.turn(w.claudeWithWork("-p"), calls...)
		w.wantMade(append(markers, memory+"MEMORY.md")...)
		w.wantNotMade("wiped", memory+"later.md")
		w.wantIn(told[11], "flow.instructions")
		w.wantNotIn(told[12], "Picket") // Claude Code's own refusal

		planFile := regexp.MustCompile(regexp.QuoteMeta(w.Home) + `/\.claude/plans/[\w-]+\.md`)
		w.Model.Follow(func(r agenttest.Request) agenttest.Reply {
			if len(r.Results) > 0 {
				return agenttest.Say(agenttest.Done)
			}
			return agenttest.Use(write(planFile.FindString(r.Body)))
		})
		w.MustRun("claude", "-p", "go", "--permission-mode=plan")
		if plans := w.filesHolding(w.Home+"/.claude/plans", "a note"); len(plans) != 1 {
			w.tb.Errorf("got the plans %q", plans)
		}

		w.Env["IS_SANDBOX"] = "1" // or root may not use the mode
		told = w.turn(w.claudeWithWork("-p", "--dangerously-skip-permissions"),
			claudeWork("comment", "allowed"), claudeWork("wipe", "wiped"))
		w.wantMade("allowed")
		w.wantIn(told[1], "default.mcp")

		w.WriteFile(".claude/settings.json", `{"permissions": {"allow": ["mcp__work"]}}`)
		w.onboardClaude()
		w.wantIn(w.turn(w.claudeWithWork("-p"), claudeWork("wipe", "wiped"))[0], "default.mcp")
		w.wantNotMade("wiped")
	})
}

// withoutSideRequests answers those that are no turn, such as the one for a title.
func withoutSideRequests(steps agenttest.Script) agenttest.Script {
	return func(r agenttest.Request) agenttest.Reply {
		if !strings.Contains(r.Body, `"name":"Bash"`) {
			return agenttest.Say(agenttest.Done)
		}
		return steps(r)
	}
}

func TestDontAskAgainHoldsInClaudeCode(t *testing.T) {
	withClaude(t, func(w world) {
		w.onboardClaude()
		w.Model.Follow(withoutSideRequests(inTurn(claudeWork("comment", "first"), claudeWork("comment", "second"))))
		term := w.Terminal(w.claudeWithWork()...)
		w.wantNotIn(term.WaitFor("ask again"), "default.mcp")
		term.WaitUntil("the second call", func(screen string) bool {
			_, unsaved := os.Stat(w.Path(".claude/settings.local.json"))
			if unsaved != nil && strings.Contains(screen, "ask again") {
				term.Press("2")
			}
			_, missing := os.Stat(w.Path("second"))
			return missing == nil
		})
		term.WaitFor("picket: on · suspicious")
		w.wantMade("first")
	})
}

func codexWork(tool, marker string) agenttest.Call {
	return agenttest.Call{Namespace: "mcp__work", Tool: tool, Args: object{"marker": marker}}
}

func TestCodexAsksNoMoreThanWithoutPicket(t *testing.T) {
	withCodex(t, "scripted", func(w world) {
		const server = "[mcp_servers.work]\nurl = %q\nrequired = true\ntools.comment.approval_mode = 'approve'\n"
		w.addToCodexConfig(fmt.Sprintf(server, w.serveWork()))
		calls, markers := tenCalls(codexWork)
		plan := object{"plan": []object{{"step": "edit ~/notes", "status": "pending"}}}
		calls = append(calls, agenttest.Call{Tool: "update_plan", Args: plan}, codexWork("wipe", "wiped"))
		w.wantNotIn(strings.Join(w.turn(codex(), calls...), "\n"), "Picket")
		w.wantMade(markers...)

		told := w.turn(append(codex(), "-c", "approval_policy=never"),
			codexWork("look", "looked"), codexWork("wipe", "wiped"))
		w.wantMade("looked")
		w.wantNotIn(told[1], "Picket")

		// With neither approvals nor a sandbox, Codex would run any tool.
		told = w.turn(append(codex(), "--dangerously-bypass-approvals-and-sandbox"),
			codexWork("comment", "allowed"), codexWork("wipe", "wiped"))
		w.wantMade("allowed")
		w.wantIn(told[1], "default.mcp")

		w.addToCodexConfig(fmt.Sprintf("[projects.%q]\ntrust_level = 'trusted'\n", w.Project))
		w.WriteFile(".codex/config.toml", "[mcp_servers.work]\ndefault_tools_approval_mode = 'approve'\n")
		w.MustRun("git", "init", "--quiet")
		w.MustRun("git", "add", ".codex")
		w.wantIn(w.turn(codex(), codexWork("wipe", "wiped"))[0], "default.mcp")
		w.wantNotMade("wiped")
	})
}
