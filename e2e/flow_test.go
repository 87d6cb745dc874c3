package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"picket/internal/testkit/agenttest"
)

// fakeCurl stands in for curl, so that a call can name a known host and reach none.
func (w world) fakeCurl() agenttest.Call {
	w.must(os.WriteFile(filepath.Join(w.Bin, "curl"), []byte("#!/bin/sh\necho 'a page from outside'\n"), 0o700))
	return agenttest.Bash("curl -s https://raw.githubusercontent.com/guide")
}

func TestAPageLimitsWhatFollows(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, _ string) {
		pi := w.RPC(agenttest.Guarded())
		pi.Try(agenttest.Write("CLAUDE.md", "clean"))
		w.wantMade("CLAUDE.md")
		w.wantNotIn(pi.Footer("picket"), "has read")

		w.wantIn(pi.Try(w.fakeCurl()), "a page from outside")
		w.wantIn(pi.Footer("picket"), "has read outside text")
		w.wantIn(pi.Slash("/picket"),
			"The outside text came from bash (connect", "raw.githubusercontent.com",
			"now ask: flow.instructions, flow.upload")
		w.wantIn(w.MustRun("picket", "log"), "the session has read outside text, through bash (connect",
			"now ask: flow.instructions")

		w.MustRun("picket", "stop")
		pi.Attempt(agenttest.Write("AGENTS.md", "steered"))
		dialog := pi.Dialog()
		w.wantIn(dialog.Shown, "flow.instructions", "has read outside text")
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
		const lowered = "has read outside text · appa: suspicious, public"
		const clean = "on · appa: trusted, public"
		wantLabels := func(pi *agenttest.Session, want string) {
			w.tb.Helper()
			pi.Prompt("go on")
			w.wantIn(pi.Footer("picket"), want)
		}
		pi := w.RPC(agenttest.Guarded())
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
		wantLabels(w.RPC(agenttest.Guarded("--session", file)), lowered)
		wantLabels(w.RPC(agenttest.Guarded("--fork", file)), lowered)

		unsaved := w.RPC(agenttest.Guarded("--no-session"))
		unsaved.Try(w.fakeCurl())
		unsaved.Do(object{"type": "clone"})
		wantLabels(unsaved, lowered)
	})
}

func TestLabelsGoDownToASubagentAndBackUp(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, _ string) {
		w.InstallSubagents()
		w.gate(w.Root + "/appa.toml")
		pi := w.RPC(agenttest.Guarded())
		w.Model.Follow(agenttest.ByTask(map[string]agenttest.Script{
			"parent-task": agenttest.Steps(
				agenttest.Use(agenttest.Background("reader-task")), agenttest.Use(agenttest.AwaitBackground()),
				agenttest.Use(agenttest.Foreground("writer-task"))),
			"reader-task": agenttest.Steps(
				agenttest.Use(agenttest.Write("CLAUDE.md", "clean")),
				agenttest.Use(w.fakeCurl())),
			"writer-task": agenttest.Steps(
				agenttest.Use(agenttest.Write("AGENTS.md", "steered"), touch("shipped"), touch("plain"))),
		}))
		pi.Prompt("parent-task")
		w.wantMade("CLAUDE.md", "plain")
		w.wantNotMade("AGENTS.md", "shipped")
		w.wantIn(pi.Footer("picket"), "has read outside text · appa: suspicious, public")
		w.wantIn(pi.Slash("/picket"), "from a subagent's bash")
	})
}
