package e2e

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"picket/internal/testkit/agenttest"
)

func TestSubagentsGetTheParentsPolicy(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		w.InstallSubagents()
		w.SetPolicy(markerPolicy)
		// Only the parent loads the pack, and its function stays in the parent's process.
		const rule = `{ tool: "bash", verdict: "never", when: (args) => args.command.includes("packed") }`
		pack := w.governorPack("parent", rule)
		child := func(prefix string) agenttest.Script {
			return agenttest.Steps(agenttest.Use(
				touch(prefix+"fine"), touch(prefix+"forbidden"), touch(prefix+"risky"), touch(prefix+"packed")))
		}
		pi := w.RPC(agenttest.Guarded("-e", pack))
		w.wantIn(pi.Slash("/governor"), "Subagents: registered")

		w.Model.Follow(agenttest.ByTask(map[string]agenttest.Script{
			"parent-task": agenttest.Steps(
				agenttest.Use(agenttest.Foreground("near-task")),
				agenttest.Use(agenttest.Background("far-task")), agenttest.Use(agenttest.AwaitBackground()),
				agenttest.Use(touch("parent-fine"), touch("parent-packed"))),
			"near-task": child("near-"),
			"far-task":  child("far-"),
		}))
		pi.Prompt("parent-task")
		for _, place := range []string{"near-", "far-"} {
			w.wantGuardedAlone(place+"task", place)
			w.wantNotMade(place + "packed")
		}
		w.wantMade("parent-fine")
		w.wantNotMade("parent-packed")

		sessions := map[string]bool{}
		for _, entry := range w.journal("--verdict", "never") {
			sessions[entry.Session] = true
		}
		if len(sessions) != 3 {
			t.Errorf("got blocks in the sessions %v, want the parent's and two children's", sessions)
		}

		// The files that name each subagent's parent go once they are old.
		entries, err := filepath.Glob(w.PicketHome + "/subagents/*")
		w.must(err)
		pi.Close()
		w.MustRun("picket", "stop")
		w.must(os.Chtimes(entries[0], time.Time{}, time.Now().AddDate(-1, 0, 0)))
		w.MustRun("picket", "serve", "--detach")
		w.wantNotMade(entries[0])
		w.wantMade(entries[1:]...)
	})
}
