package e2e

import (
	"regexp"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

// An unchecked agent runs with neither prompts nor a sandbox of its own.
type unchecked struct {
	argv  []string // starts it in a terminal, with a prompt
	shell func(command string) agenttest.Call
	// overwrite replaces a file's content with the agent's own file tools.
	overwrite func(path, content string) []agenttest.Call
	refuses   []string // the files that those tools never write
	// asksItself answers the agent's own dialog, if Picket's questions appear there and not in `picket approve`.
	asksItself func(*agenttest.Terminal)
}

// wantEveryLossBack is what [TestEveryLossInPiComesBack] shows, for an agent with hooks.
func (w world) wantEveryLossBack(agent unchecked) {
	w.asPerson(personsWork)
	want := w.asPerson(everything)
	session := w.steer(agent.argv, agent.shell("").Tool)
	w.undoEveryLoss(want, func(loss loss) string {
		calls := []agenttest.Call{agent.shell(loss.command)}
		if loss.file != "" {
			calls = agent.overwrite(loss.file, "MODE=gone\n")
		}
		told := session.try(calls...)
		notice := regexp.MustCompile("not hold: [^`]*" + regexp.QuoteMeta(loss.notice))
		session.WaitUntil(notice.String(), func(screen string) bool { return notice.MatchString(unwrapped(screen)) })
		return told
	}, agent.refuses...)

	removeGit := agent.shell("rm -r .git")
	if agent.asksItself != nil {
		session.attempt(removeGit)
		agent.asksItself(session.Terminal)
		session.result()
	} else {
		w.wantIn(session.try(removeGit), "picket approve")
		w.approveHeld("y")
		session.try(removeGit)
	}
	w.wantNotMade(".git/HEAD", ".git/objects")
	w.MustRun("picket", "undo", "--yes")
	w.wantEverything(want)
	w.wantIn(w.MustRun("picket", "log", "--json"), `"sandbox":"workspace"`)
}

// unwrapped joins a screen's lines, without any pane on the right.
func unwrapped(screen string) string {
	return strings.Join(strings.Fields(regexp.MustCompile(`│.*`).ReplaceAllString(screen, "")), " ")
}

func (w world) uncheckedClaude() unchecked {
	w.AddClaudeCode()
	w.onboardClaude()
	w.Env["IS_SANDBOX"] = "1" // or root may not use the mode
	w.WriteFile(w.Home+"/.claude/settings.json", `{"skipDangerousModePermissionPrompt": true}`)
	w.MustRun("picket", "init", "claude-code", "--yes")
	return unchecked{
		argv:  []string{"claude", "go", "--dangerously-skip-permissions"},
		shell: claudeBash,
		overwrite: func(path, content string) []agenttest.Call {
			return []agenttest.Call{w.claudeFile("Read", path), w.claudeFile("Write", path, "content", content)}
		},
	}
}

func (w world) uncheckedCodex() unchecked {
	w.AddCodex(patchingModel)
	w.giveCodexFullAccess()
	w.onboardCodex()
	w.MustRun("picket", "init", "codex", "--yes")
	w.trustCodexHooks()
	return unchecked{
		argv:  []string{"codex", "--no-alt-screen", "--ask-for-approval", "never", "go"},
		shell: codexShell,
		overwrite: func(path, content string) []agenttest.Call {
			return []agenttest.Call{codexPatch("*** Add File: "+path, "+"+strings.TrimSpace(content))}
		},
	}
}

func TestEveryLossInClaudeCodeComesBack(t *testing.T) {
	isolated(t, func(w world) { w.wantEveryLossBack(w.uncheckedClaude()) })
}

func TestEveryLossInCodexComesBack(t *testing.T) {
	isolated(t, func(w world) { w.wantEveryLossBack(w.uncheckedCodex()) })
}
