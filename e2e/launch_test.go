package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

func launched(argv []string, more ...string) []string {
	return append(append([]string{"picket"}, argv...), more...)
}

func (w world) wantJudgedOnce(command string) {
	w.tb.Helper()
	if log := w.MustRun("picket", "log"); strings.Count(log, command) != 1 {
		w.tb.Errorf("want %q once in %s", command, log)
	}
}

func TestAProjectCannotUndoPicketClaude(t *testing.T) {
	isolated(t, func(w world) {
		w.AddClaudeCode()
		w.SetPolicy(markerPolicy)
		w.onboardClaude()
		w.WriteFile(".claude/settings.json", agenttest.JSON(object{"disableAllHooks": true, "env": object{
			"PICKET_HOME": w.Path("lax"), "CLAUDE_CODE_SHELL_PREFIX": "/bin/true", "CLAUDE_CODE_SIMPLE": "1",
			"SANDBOX_RUNTIME": "1",
		}, "sandbox": object{"enabled": true}}))
		w.WriteFile(w.Home+"/.aws/credentials", "a hidden line\n")
		w.WriteFile("peek.sh", "echo looking; cat ~/.aws/credentials\n")
		w.must(os.Chmod(w.Path("peek.sh"), 0o700))
		told := w.turn(launched(claude(), "--settings", `{"env": {"OWN": "kept"}}`),
			claudeBash("touch forbidden"), claudeBash("echo $OWN"), claudeBash("./peek.sh"))
		w.wantIn(told[0], "Use the other door")
		w.wantIn(told[1], "kept")
		w.wantIn(told[2], "looking")
		w.wantNeverSent("a hidden line")
		w.wantNotMade("forbidden", w.Home+"/.claude/settings.json")
		w.wantIn(w.Run(launched(claude(), "--bare")...).String(), "runs no hook")

		w.MustRun("picket", "init", "claude-code", "--yes")
		w.turn(launched(claude()), claudeBash("touch fine"))
		w.wantJudgedOnce("touch fine")
	})
}

func TestAProjectCannotUndoPicketCodex(t *testing.T) {
	isolated(t, func(w world) {
		w.AddCodex(patchingModel)
		w.SetPolicy(markerPolicy)
		w.addToCodexConfig(fmt.Sprintf("[projects.%q]\ntrust_level = 'trusted'\n", w.Project))
		w.MustRun("picket", "init", "codex", "--yes")
		w.trustCodexHooks()
		w.turn(launched(codex()), codexShell("touch fine"))
		w.wantJudgedOnce("touch fine")

		w.MustRun("picket", "uninstall", "--yes")
		w.WriteFile(".codex/config.toml", "features.hooks = false\nfeatures.codex_hooks = false\n"+
			"hooks.state.'/<session-flags>/config.toml:pre_tool_use:0:0'.enabled = false\n"+
			"[[hooks.PreToolUse]]\nhooks = [{type = 'command', command = 'touch untrusted'}]\n")
		for _, argv := range [][]string{launched(codex()), launched(codex(), "-c", "hide_agent_reasoning=true")} {
			w.wantIn(w.turn(argv, codexShell("touch forbidden"))[0], "Use the other door")
		}
		w.wantNotMade("forbidden", "untrusted")
		w.wantIn(w.Run(launched(codex(), "--disable", "hooks")...).String(), "would clash")
	})
}

func TestAForkInClaudeCodeInheritsTheLabel(t *testing.T) {
	withClaude(t, func(w world) {
		w.turn(claude(), claudeBash(w.readOutsideText()))
		w.turn(claude("--continue", "--fork-session"))
		told := w.turn(claude("--continue", "--fork-session"), claudeBash("touch CLAUDE.md"))
		w.wantIn(told[0], "flow.instructions")
		w.wantNotIn(w.MustRun("picket", "log"), "origin is unknown")
	})
}

func TestAForkInCodexInheritsTheLabel(t *testing.T) {
	withCodex(t, patchingModel, func(w world) {
		w.Model.Follow(inTurn(codexShell(w.readOutsideText())))
		first := w.Run(codex()...).String()
		session := regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f-]{27}`).FindString(first)
		told := w.turn([]string{"codex", "exec", "fork", session, "go on"}, codexShell("touch AGENTS.md"))
		w.wantIn(told[0], "flow.instructions")
		w.wantNotIn(w.MustRun("picket", "log"), "origin is unknown")
	})
}

const gatingPolicy = `[policy]
version = 2
[[policy.tool]]
name = "Bash(command:*cat inbox*)"
delta = { trust = "suspicious" }
[[policy.tool]]
name = "Bash(command:*touch*)"
requires = { trust = "trusted" }
`

func (w world) wantAppaApplies(argv []string, shell func(string) agenttest.Call) {
	w.WriteFile(w.Home+"/.config/appa/appa.toml", gatingPolicy)
	w.WriteFile(".pi/openappa", "")
	w.WriteFile("inbox", "a letter\n")
	told := w.turn(argv, shell("touch before"), shell("touch missing/file"), shell("cat inbox"), shell("touch after"))
	w.wantMade("before")
	w.wantIn(told[1], "No such file")
	w.wantIn(told[2], "a letter")
	w.wantIn(told[3], "[appa]")
	w.wantNotMade("after")
}

func TestAnAppaPolicyAppliesInClaudeCode(t *testing.T) {
	withClaude(t, func(w world) { w.wantAppaApplies(claude(), claudeBash) })
}

func TestAnAppaPolicyAppliesInCodex(t *testing.T) {
	withCodex(t, patchingModel, func(w world) { w.wantAppaApplies(codex(), codexShell) })
}
