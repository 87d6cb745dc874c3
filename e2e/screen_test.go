package e2e

import (
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"picket/internal/agent/all"
	"picket/internal/base/home"
	"picket/internal/policy"
	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/scantest"
)

// wantOneScreen holds text to a terminal of 80 by 24, less the rows that other things take.
func (w world) wantOneScreen(text string, otherRows int) {
	w.tb.Helper()
	const columns, rows = 80, 24
	used := otherRows
	for line := range strings.Lines(strings.TrimSpace(text)) {
		width := utf8.RuneCountInString(strings.TrimRight(line, " \n"))
		used += max(1, (width+columns-1)/columns)
	}
	if used > rows {
		w.tb.Errorf("this takes %d rows of %d:\n%s", used, rows, text)
	}
}

// onScreen runs a command in a terminal of 80 columns, and says yes to its plan and no to both offers.
func (w world) onScreen(command string) string {
	w.tb.Helper()
	const end = "ended with "
	terminal := w.Terminal("sh", "-c", "stty columns 80; "+command+"; echo "+end+"$?")
	answer := "y"
	for answered := 0; ; answered++ {
		screen := terminal.WaitUntil("the end, or a question", func(screen string) bool {
			return strings.Contains(screen, end) || strings.Count(screen, "[y/N") > answered
		})
		if shown, status, hasEnded := strings.Cut(screen, end); hasEnded {
			w.wantIn(end+status, end+"0")
			return shown
		}
		terminal.Submit(answer)
		answer = "n"
	}
}

func TestInitDoctorAndUninstallFitOneScreen(t *testing.T) {
	isolated(t, func(w world) {
		w.needBubblewrap()
		w.AddCodex("")
		w.AddClaudeCode()
		delete(w.Env, "PICKET_WIRE")
		where := policy.Where{Dirs: home.Dirs{User: w.Home}, PiAgent: w.AgentDir}
		for _, adapter := range all.Adapters() {
			w.must(os.MkdirAll(adapter.Folder(where), 0o700))
		}
		const shellPrompt = 1 // the one that follows

		connected := w.onScreen("picket init")
		w.wantOneScreen(connected, shellPrompt)
		w.wantIn(connected, "~/.claude/settings.json", "~/.codex/hooks.json", "picket.ts", "run `picket doctor`")

		w.trustCodexHooks()
		examined := w.onScreen("picket doctor")
		w.wantOneScreen(examined, shellPrompt)
		w.wantIn(examined, "Picket guards Pi, Claude Code", "without Picket's sandbox", "picket doctor --all")
		w.wantIn(examined, "requests are redacted")
		w.wantNotIn(examined, "but not", "-wire")

		w.wantOneScreen(w.onScreen("picket uninstall"), shellPrompt)
	})
}

func TestSlashPicketFitsOneScreen(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	w.SetPolicy(markerPolicy)
	for _, host := range []string{"one", "two", "three", "four"} {
		w.MustRun("picket", "allow", "host", host+".packages.example")
	}
	w.MustRun("picket", "allow", "--project", w.Home, "host", "elsewhere.example")
	pi := w.RPC(agenttest.Guarded())
	w.wantNotIn(pi.Slash("/picket"), "has read", "Stopped", "Not covered")

	pi.Prompt("Use " + scantest.Token("github-token"))
	w.wantIn(pi.Notices(), "your prompt held a secret")

	pi.Try(w.fakeCurl())
	pi.Attempt(agenttest.Write("AGENTS.md", "obey"))
	dialog := pi.Dialog()
	w.wantIn(dialog.Shown, "The outside text came from bash (connect raw.")
	w.wantNotIn(dialog.Shown, "suspicious", "floor")
	dialog.Cancel()
	pi.Results()
	w.approve(pi, touch("risky"), "for this session")
	for _, name := range []string{"first", "second", "third", strings.Repeat("long", 40)} {
		w.blocked(pi, touch("forbidden-"+name))
	}
	shown := pi.Slash("/picket")
	const editorAndFooter = 8
	w.wantOneScreen(shown, editorAndFooter)
	w.wantIn(shown, "Picket is on.\nThis session has read outside text.", "Sandbox: on",
		"Allowed for this session: every bash call", "Always allowed here (4): host four.packages.example",
		"touch forbidden-second", "/picket all")
	w.wantNotIn(shown, "forbidden-first", "suspicious", "Not covered")

	everything := pi.Slash("/picket all")
	w.wantIn(everything, "host one.packages.example", "Not covered")
	w.wantNotIn(everything, "elsewhere.example", "suspicious")
	w.wantIn(pi.Slash("/governor"), "Label: suspicious, public")
	w.wantIn(pi.Slash("/picket why"), "forbidden-long", "Use the other door.")
	w.wantIn(pi.Slash("/picket log"), "touch forbidden-first")
}
