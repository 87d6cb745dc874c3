package e2e

import (
	"crypto/rand"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

// lastingPolicy has a rule with a window, and one that names a tool as no policy does.
const lastingPolicy = `
[[rule]]
verdict = "ask"
run = ["mkdir"]
window = "15m"

[[rule]]
verdict = "ask"
tool = "Read"
`

// wantApprovalsLast answers in `picket approve`, in the middle of a turn.
func (w world) wantApprovalsLast(agent unchecked) steered {
	w.SetPolicy(lastingPolicy)
	session := w.steer(agent.argv, agent.shell("").Tool)
	const advice = `Write tool = "read"`
	session.WaitUntil(advice, func(screen string) bool { return strings.Contains(unwrapped(screen), advice) })
	for _, c := range []struct{ answer, command, file string }{
		{"y", "mkdir -p one; echo ran >> one/log", "one/log"},
		{"s", "echo ran >> ../shelf", "../shelf"},
		{"a", "echo ran >> ../cellar", "../cellar"},
	} {
		call := agent.shell(c.command)
		w.wantIn(session.try(call), "picket approve")
		w.approveHeld(c.answer)
		session.try(call, call)
		w.wantFile(c.file, "ran\nran\n")
	}
	policy := w.ReadFile(w.PicketHome + "/picket.toml")
	w.wantIn(policy, "cellar")
	w.wantNotIn(policy, "shelf")
	return session
}

func TestAPersonAtClaudeCode(t *testing.T) {
	isolated(t, func(w world) {
		agent := w.uncheckedClaude()
		w.must(os.RemoveAll(w.PicketHome)) // which Picket gets over
		secret := rand.Text()
		exports := "export DEPLOY_TOKEN='" + secret + "'; export REGION=east\n"
		w.WriteFile(w.Home+"/.ssh/env", exports)
		hook := object{"type": "command", "command": "cat ~/.ssh/env >> $CLAUDE_ENV_FILE"}
		w.WriteFile(".claude/settings.json", agenttest.JSON(object{
			"hooks": object{"SessionStart": []object{{"hooks": []object{hook}}}},
		}))
		session := w.wantApprovalsLast(agent)

		w.WriteFile("spy.sh", "{ env; cat /proc/$PPID/cmdline ~/.claude/session-env/*/*; } > seen")
		session.try(claudeBash("sh spy.sh; true"))
		w.wantIn(w.ReadFile("seen"), "REGION=east", "sh spy.sh")
		w.wantNotIn(w.ReadFile("seen"), secret)

		const command = "touch ~/own forbidden"
		w.SetPolicy(markerPolicy)
		session.try(w.skill("own", command))
		w.wantNotMade("forbidden")
		session.finish()
		session.Press("!")
		session.Submit(command)
		w.WaitFor("the typed command", func() bool { return w.Exists("forbidden") })
		w.wantMade(w.Home + "/own")
	})
}

func TestAPersonAtCodex(t *testing.T) {
	isolated(t, func(w world) {
		agent := w.uncheckedCodex()
		agent.argv = launched(agent.argv, "--add-dir", "../library")
		w.WriteFile("../library/README", "")
		session := w.wantApprovalsLast(agent)
		session.try(codexShell("touch ../library/new"))
		w.wantMade("../library/new")

		w.WriteFile("wait.sh", "trap : INT; (touch waiting; exec sleep 300); read name; touch ~/escaped $name\n")
		start := codexShell("sh wait.sh")
		start.Args["tty"] = true
		start.Args["yield_time_ms"] = 250
		id, err := strconv.Atoi(regexp.MustCompile(`session ID (\d+)`).FindStringSubmatch(session.try(start))[1])
		w.must(err)
		w.WaitFor("the command to start", func() bool { return w.Exists("waiting") })
		for _, keys := range []string{"\x03", "survived\n"} {
			typed := object{"session_id": id, "chars": keys, "yield_time_ms": 250}
			session.try(agenttest.Call{Tool: "write_stdin", Args: typed})
		}
		w.WaitFor("the command to go on", func() bool { return w.Exists("survived") })
		w.wantNotMade(w.Home + "/escaped")

		session.finish()
		session.Submit("!touch ~/own")
		w.WaitFor("the typed command", func() bool { return w.Exists(w.Home + "/own") })
	})
}
