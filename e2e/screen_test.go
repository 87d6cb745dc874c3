package e2e

import (
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"picket/internal/agent/all"
	"picket/internal/base/home"
	"picket/internal/policy"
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
		w.wantNotIn(examined, "but not")

		w.wantOneScreen(w.onScreen("picket uninstall"), shellPrompt)
	})
}
