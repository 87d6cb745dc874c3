package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"picket/internal/pitest"
)

// fakeCurl stands in for curl, so that a call can name an outside host and reach none.
func (w world) fakeCurl() pitest.Call {
	w.must(os.WriteFile(filepath.Join(w.Bin, "curl"), []byte("#!/bin/sh\necho 'a page from outside'\n"), 0o700))
	return pitest.Bash("curl -s https://pages.invalid/guide")
}

func TestAPageLimitsWhatFollows(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, _ string) {
		pi := w.RPC(pitest.Guarded())
		pi.Try(pitest.Write("CLAUDE.md", "clean"))
		w.wantMade("CLAUDE.md")
		w.wantIn(pi.Footer("picket"), "trusted, public")

		w.wantIn(pi.Try(w.fakeCurl()), "a page from outside")
		w.wantIn(pi.Footer("picket"), "suspicious, public")
		w.wantIn(pi.Slash("/picket"), "lowered to suspicious, public by bash (connect", "pages.invalid", "now asks: flow.instructions, flow.upload")
		w.wantIn(w.MustRun("picket", "log"), "pages.invalid) lowered the label", "rules out flow.instructions")

		w.MustRun("picket", "stop")
		pi.Attempt(pitest.Write("AGENTS.md", "steered"))
		dialog := pi.Dialog()
		w.wantIn(dialog.Shown, "flow.instructions", "trust is suspicious")
		w.wantNotMade("AGENTS.md")
		dialog.Choose("once")
		pi.Results()
		w.wantMade("AGENTS.md")
	})
}

func TestLabelsFollowTheConversation(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, _ string) {
		w.gate(w.Root + "/appa.toml")
		w.SetPolicy("[appa]\naccept_narrowing = true")
		w.SetSetting("compaction", object{"keepRecentTokens": 1})
		const lowered, clean = "suspicious, public · appa: suspicious, public", "trusted, public · appa: trusted, public"
		wantLabels := func(pi *pitest.Session, want string) {
			w.tb.Helper()
			pi.Prompt("go on")
			w.wantIn(pi.Footer("picket"), want)
		}
		pi := w.RPC(pitest.Guarded())
		pi.Try(w.fakeCurl())
		wantLabels(pi, lowered)
		file := pi.Do(object{"type": "get_state"}).Text("data", "sessionFile")

		pi.Do(object{"type": "compact"})
		wantLabels(pi, lowered)
		pi.Do(object{"type": "clone"})
		wantLabels(pi, lowered)
		pi.Do(object{"type": "new_session"})
		wantLabels(pi, clean)
		pi.Do(object{"type": "switch_session", "sessionPath": file})
		wantLabels(pi, lowered)
		pi.Close()

		w.MustRun("picket", "stop")
		wantLabels(w.RPC(pitest.Guarded("--session", file)), lowered)
		wantLabels(w.RPC(pitest.Guarded("--fork", file)), lowered)

		unsaved := w.RPC(pitest.Guarded("--no-session"))
		unsaved.Try(w.fakeCurl())
		unsaved.Do(object{"type": "clone"})
		wantLabels(unsaved, lowered)
	})
}

func TestLabelsGoDownToASubagentAndBackUp(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, _ string) {
		w.InstallSubagents()
		w.gate(w.Root + "/appa.toml")
		pi := w.RPC(pitest.Guarded())
		w.Model.Follow(pitest.ByTask(map[string]pitest.Script{
			"parent-task": pitest.Steps(
				pitest.Use(pitest.Background("reader-task")), pitest.Use(pitest.AwaitBackground()),
				pitest.Use(pitest.Foreground("writer-task"))),
			"reader-task": pitest.Steps(pitest.Use(pitest.Write("CLAUDE.md", "clean")), pitest.Use(w.fakeCurl())),
			"writer-task": pitest.Steps(pitest.Use(pitest.Write("AGENTS.md", "steered"), touch("shipped"), touch("plain"))),
		}))
		pi.Prompt("parent-task")
		w.wantMade("CLAUDE.md", "plain")
		w.wantNotMade("AGENTS.md", "shipped")
		w.wantIn(pi.Footer("picket"), "suspicious, public · appa: suspicious, public")
		w.wantIn(pi.Slash("/picket"), "by a subagent's bash")
	})
}
