package e2e

import (
	"crypto/rand"
	"regexp"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/nettest"
)

// applyWhy runs what `picket why` suggests, as it is shown and in another folder, and returns the explanation.
func (w world) applyWhy() string {
	w.tb.Helper()
	explanation := w.MustRun("picket", "why")
	lines := regexp.MustCompile(`(?m)^ {4}(picket allow|mkdir -p .* && touch|touch) .*`).FindAllString(explanation, -1)
	if lines == nil {
		w.tb.Fatalf("nothing is suggested:\n%s", explanation)
	}
	for _, line := range lines {
		w.MustRun("sh", "-c", "cd / && echo y | "+line)
	}
	return explanation
}

func TestWhyExplainsPisStopsAndFailures(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	w.SetPolicy(alwaysConfined)
	secret := rand.Text()
	w.Env["DEPLOY_TOKEN"] = secret
	w.Env["OTHER_TOKEN"] = rand.Text()
	w.WriteFile(w.Home+"/.aws/credentials", "hidden")
	w.WriteFile("report.sh", "mkdir -p ~/$1 && touch ~/$1/made")
	w.WriteFile("deploy.sh", `: "${DEPLOY_TOKEN:?}"; touch deployed; test -z "$OTHER_TOKEN" && touch withheld`)
	w.WriteFile("login.sh", "cat ~/.aws/credentials")
	w.WriteFile("token.sh", "gh auth logout")
	w.install("gh", "echo gh has run")
	pi := w.RPC(agenttest.Guarded())
	const withheld = "withholds DEPLOY_TOKEN, OTHER_TOKEN from"
	w.wantIn(pi.Slash("/picket"), withheld)
	w.wantIn(w.MustRun("picket", "doctor"), withheld)

	pi.Try(agenttest.Bash("sh report.sh reports " + secret))
	explanation := w.applyWhy()
	w.wantIn(explanation, "sh report.sh reports", "failed on a limit of the sandbox", "picket allow write ~/reports/")
	w.wantNotIn(explanation, secret)
	pi.Try(agenttest.Bash("sh report.sh reports; sh report.sh others"))
	w.wantMade(w.Home + "/reports/made")
	w.wantNotMade(w.Home + "/others")

	pi.Try(agenttest.Bash("sh deploy.sh"))
	w.wantIn(w.applyWhy(), "picket allow env DEPLOY_TOKEN")
	pi.Try(agenttest.Bash("sh deploy.sh"))
	w.wantMade("deployed", "withheld")

	pi.Try(agenttest.Bash("sh login.sh"))
	w.wantIn(w.MustRun("picket", "why"), "/.aws/credentials", "is hidden", "No line of `picket allow` lifts this")

	pi.Try(agenttest.Bash("sh token.sh"))
	w.wantIn(w.MustRun("picket", "why"), "sh token.sh", "would show or change gh's login")

	note := agenttest.Bash("echo note >> ~/.config/app/a.conf")
	w.asks(pi, note)
	w.applyWhy()
	pi.Try(note)
	w.wantIn(w.ReadFile(w.Home+"/.config/app/a.conf"), "note")
	w.asks(pi, agenttest.Bash("echo note >> ~/.config/app/b.conf"))

	folder := agenttest.Bash("mkdir -p ~/data/raw && touch ~/data/raw/made")
	w.asks(pi, folder)
	w.applyWhy()
	pi.Try(folder)
	w.wantMade(w.Home + "/data/raw/made")
	w.asks(pi, agenttest.Bash("mkdir ~/data/other"))

	heredoc := "cat > long.txt <<'END'\n" + strings.Repeat("twenty-five characters ..\n", 20_000) + "END\n"
	w.wantIn(pi.Try(agenttest.Bash(heredoc)), "too long for the system to start", "the write tool")
	const push = "git push --force origin one; touch pushed"
	pi.Attempt(agenttest.Bash(heredoc + push))
	pi.Dialog().Cancel()
	pi.Settle()
	w.wantIn(pi.Slash("/picket"), "… "+push)
	w.wantIn(w.MustRun("picket", "report"), "bash … "+push)
	w.wantIn(w.applyWhy(), "line 20003: »git push --force origin one«; touch pushed", "You declined it")
	pi.Try(agenttest.Bash(push))
	w.wantMade("pushed")
	w.asks(pi, agenttest.Bash("git push --force origin two"))

	pi.Attempt(agenttest.Bash("# picket: outside\ntouch outside"))
	pi.Dialog().Choose("Allow once")
	pi.Settle()
	w.wantIn(w.MustRun("picket", "why"), "You allowed it once", "asks about this each time")
	w.wantIn(pi.Try(agenttest.Bash("picket why; picket log")), "only for a person", "the sandbox hides it")

	screen := w.Terminal("picket", "log", "-n", "50").WaitFor("picket why ID")
	w.wantIn(screen, "failed    sh deploy.sh", "These are all entries in")
	found := regexp.MustCompile(`(e\d+) .* approved +touch outside`).FindStringSubmatch(screen)
	if found == nil {
		t.Fatalf("the log lacks the command that left the sandbox:\n%s", screen)
	}
	w.MustRun("picket", "undo", found[1], "--yes")
	w.wantNotMade("outside")
	w.wantMade("pushed")
}

func TestWhyExplainsWhatClaudeCodesCommandsMeet(t *testing.T) {
	online(t, func(w world, _ *nettest.Internet) {
		w.AddClaudeCode()
		w.MustRun("picket", "init", "claude-code", "--yes")
		w.SetPolicy("[sandbox]\noutside = []\n")
		w.install("gh", `echo "gh $* has run"`)
		w.WriteFile("job.sh", "gh run list; curl -s docs.example; mkdir ~/reports && echo made\n")
		job := claudeBash("sh job.sh")
		w.turn(claude(), job)
		w.wantIn(w.applyWhy(), "picket allow write ~/reports/", "Also stopped", "docs.example:80", "gh run list")

		w.WriteFile("job.sh", "gh run list; curl -s docs.example; touch ~/reports/made\n")
		w.turn(claude("--continue"), job)
		w.wantMade(w.Home + "/reports/made")
		w.wantIn(w.applyWhy(), "connection to docs.example:80", "in the command: sh job.sh", "You can still answer")
		w.wantIn(w.turn(claude("--continue"), job)[0], "a page from docs.example")
		w.wantIn(w.applyWhy(), "gh run list", "in the command: sh job.sh", "picket allow program gh")

		w.WriteFile("job.sh", "gh run list; curl -s other.example\n")
		told := w.turn(claude("--continue"), job)[0]
		w.wantIn(told, "gh run list has run", "connection to other.example:80")
	})
}

func TestWhyExplainsAFailedRun(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	folder := w.Home + "/my reports"
	w.Run("picket", "run", "--", "mkdir", folder)
	w.wantIn(w.applyWhy(), "picket allow write ~/'my reports/'")
	w.MustRun("picket", "run", "--", "touch", folder+"/made")

	w.install("gh", "echo gh has run")
	w.Run("picket", "run", "--", "gh", "auth", "logout")
	w.wantIn(w.MustRun("picket", "why"), "would show or change gh's login")

	w.Terminal("picket", "run", "--", "mkdir", w.Home+"/others").WaitFor("in case it matters")
	w.wantIn(w.applyWhy(), "The sandbox may be the cause", "picket allow write ~/others/", "without `-p`")
	w.MustRun("picket", "run", "--", "mkdir", "-p", w.Home+"/others/inner")

	w.Terminal("picket", "run", "--", "false").WaitFor("in case it matters")
	w.wantIn(w.MustRun("picket", "why"), "2>&1 | cat")
}

func TestWhatWhySuggestsLetsAWriteThrough(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	w.WriteFile(w.Home+"/old/a.txt", "old")
	w.WriteFile(w.Home+"/.config/other.conf", "")
	for _, script := range []string{
		"echo > ~/notes", "bash -c 'echo > ~/more-notes'", "touch ~/.config/app.conf", "rm ~/old/a.txt",
	} {
		w.Run("picket", "run", "--", "sh", "-c", script)
		w.applyWhy()
		w.MustRun("picket", "run", "--", "sh", "-c", script)
	}
	w.Run("picket", "run", "--", "touch", w.Home+"/.config/third.conf")
	w.wantNotMade(w.Home + "/.config/third.conf")
}
