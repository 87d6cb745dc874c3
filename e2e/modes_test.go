package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"picket/internal/testkit/agenttest"
)

func threeVerdicts() agenttest.Reply {
	return agenttest.Use(touch("fine"), touch("forbidden"), touch("risky"))
}

// wantGuardedAlone checks what came of [threeVerdicts] with nobody there to ask.
func (w world) wantGuardedAlone(task, prefix string) {
	w.tb.Helper()
	w.wantMade(prefix + "fine")
	w.wantNotMade(prefix+"forbidden", prefix+"risky")
	results := w.Model.Results(task)
	if len(results) < 3 {
		w.tb.Fatalf("got results %q, want three", results)
	}
	w.wantIn(results[1], "Do not retry", "Use the other door.")
	w.wantIn(results[2], "ask the user")
}

func TestWithoutPicketEveryCallRuns(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.SetPolicy(markerPolicy)
	w.Model.Play(threeVerdicts())
	w.Print(agenttest.Plain(), "go")
	w.wantMade("fine", "forbidden", "risky")
}

func TestPrintMode(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		w.SetPolicy(markerPolicy)
		w.Model.Play(threeVerdicts())
		got := w.Print(agenttest.Guarded(), "go")
		want := agenttest.Outcome{Stdout: agenttest.Done + "\n"}
		if got != want {
			t.Errorf("got %v\nwant %v", got, want)
		}
		w.wantGuardedAlone("", "")
	})
}

func TestJSONMode(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		w.SetPolicy(markerPolicy)
		w.Model.Play(threeVerdicts())
		failed := 0
		for _, event := range w.JSON(agenttest.Guarded(), "go") {
			if event.Type() == "tool_execution_end" && event.Get("isError") == true {
				failed++
			}
		}
		if failed != 2 {
			t.Errorf("got %d failed calls among the events, want 2", failed)
		}
		w.wantGuardedAlone("", "")
	})
}

func TestRPCModeAndTheSwitch(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, version string) {
		w.SetPolicy(markerPolicy)
		pi := w.RPC(agenttest.Guarded("-e", w.fixture("tools.js")))
		w.runs(pi, touch("fine"))
		w.blocked(pi, touch("forbidden"), "Do not retry", "Use the other door.")
		w.wantIn(pi.Footer("picket"), "picket: on")
		w.wantIn(pi.Slash("/picket all"),
			"Picket is on", "Pi "+version+" is tested", "picket.toml: loaded", "Not covered:", "pi-subagents not found")
		w.wantIn(pi.Slash("/picket of"), "Usage: /picket [why|log|all|on|off|revoke|undo|undo-session]")
		w.wantIn(pi.Slash("/governor off"), "Usage: /governor [revoke]")

		w.Model.Play(agenttest.Say("/picket off"))
		pi.Prompt("The model says the words.")
		w.wantIn(switchOff(pi, false), "stays on")
		w.blocked(pi, touch("forbidden"), "Do not retry")

		w.wantIn(switchOff(pi, true), "OFF")
		w.wantIn(pi.Footer("picket"), "OFF")
		w.runs(pi, touch("forbidden-while-off"))
		pi.Slash("/picket on")
		w.wantIn(pi.Footer("picket"), "picket: on")
		w.blocked(pi, touch("forbidden"), "Do not retry")
		if switches := w.journal("--kind", "switch"); len(switches) != 2 {
			t.Errorf("got %+v, want both switches in the journal", switches)
		}

		switchOff(pi, true)
		pi.Do(object{"type": "new_session"})
		w.blocked(pi, touch("forbidden"), "Do not retry")
		pi.Slash("/reload-extensions")
		w.blocked(pi, touch("forbidden"), "Do not retry")
		w.wantIn(pi.Slash("/picket"), "Picket is on")
		status := pi.Close()
		if status != 0 || pi.Stderr() != "" {
			t.Errorf("got exit status %d and stderr %q", status, pi.Stderr())
		}
	})
}

func TestNobodyThereCannotSwitchOff(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.SetPolicy(markerPolicy)
	w.Model.Play(threeVerdicts())
	w.wantIn(w.Run("picket", "pi", "--print", "/picket off", "go").Stderr, "only a person")
	w.wantGuardedAlone("", "")
}

func TestPicketPiPassesEverythingThrough(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	for _, args := range [][]string{{"--version"}, {"--model", "no/such", "--print", "go"}, {"list"}} {
		got := w.Run(agenttest.Guarded(args...)...)
		want := w.Run(agenttest.Plain(args...)...)
		if got != want {
			t.Errorf("%q: got %v\nwant %v", args, got, want)
		}
	}
	w.Pipe("from standard input", "picket", "pi", "--print", "--", "-a 'quoted' $word")
	w.wantIn(w.Model.Requests()[0].Task(), "from standard input", "-a 'quoted' $word")

	terminated := func(launch agenttest.Launch) int {
		pi := w.RPC(launch)
		pi.Do(object{"type": "get_state"})
		w.must(pi.Process().Signal(syscall.SIGTERM))
		return pi.Wait()
	}
	got := terminated(agenttest.Guarded())
	want := terminated(agenttest.Plain())
	if got != want {
		t.Errorf("after SIGTERM: got exit status %d, want Pi's own %d", got, want)
	}
}

func TestUntestedPiIsReported(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	// Pi reads its version from the manifest in PI_PACKAGE_DIR.
	program, err := filepath.EvalSymlinks(filepath.Join(w.Bin, "pi"))
	w.must(err)
	installed, _, _ := strings.Cut(program, "/dist/")
	manifest := w.ReadFile(installed + "/package.json")
	manifest = strings.Replace(manifest, `"version": "`+agenttest.Newest, `"version": "1.99.0`, 1)
	w.Env["PI_PACKAGE_DIR"] = filepath.Dir(w.WriteFile(w.Root+"/future/package.json", manifest))
	w.must(os.Symlink(installed+"/dist", w.Root+"/future/dist"))

	w.SetPolicy(markerPolicy)
	pi := w.RPC(agenttest.Guarded())
	w.blocked(pi, touch("forbidden"), "Do not retry")
	w.wantIn(pi.Footer("picket"), "untested")
	w.wantIn(pi.Slash("/picket"), "Pi 1.99.0 is untested")
	w.wantIn(w.MustRun("picket", "doctor"), "Pi 1.99.0 is untested")
}
