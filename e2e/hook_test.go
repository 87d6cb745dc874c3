package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"picket/internal/base/strictjson"
	"picket/internal/testkit/agenttest"
)

func (w world) hookEvent(command string) string {
	return agenttest.JSON(object{
		"hook_event_name": "PreToolUse", "cwd": w.Project,
		"session_id": "session", "transcript_path": w.Home + "/session.jsonl",
		"tool_use_id": "call", "tool_name": "Bash", "tool_input": object{"command": command},
	})
}

const denied = `"permissionDecision":"deny"`

// The order of initialisation depends on every dependency, and the hook's speed on that order.
func TestHookAnswersBeforeTheProgramIsInitialised(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.SetPolicy(markerPolicy)
	w.MustRun("picket", "serve", "--detach")
	w.Env["GODEBUG"] = "inittrace=1"
	outcome := w.Pipe(w.hookEvent("touch forbidden"), "picket", "hook", "claude-code")
	w.wantIn(outcome.Stdout, denied, "Use the other door")
	early := strings.Count(outcome.Stderr, "init ")
	all := strings.Count(w.Run("picket", "help").Stderr, "init ")
	if early == 0 || early > all/4 {
		t.Errorf("%d of %d packages were initialised first:\n%s", early, all, outcome.Stderr)
	}
}

func TestHookBlocksWithoutAnAnswer(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.SetPolicy(markerPolicy)
	w.MustRun("picket", "serve", "--detach")
	w.must(syscall.Kill(w.daemonPID(), syscall.SIGKILL))
	w.wantIn(w.Pipe(w.hookEvent("touch forbidden"), "picket", "hook", "codex").Stdout, denied, "Use the other door")

	stuck := w.daemonPID()
	w.must(syscall.Kill(stuck, syscall.SIGSTOP))
	defer syscall.Kill(stuck, syscall.SIGCONT) //nolint:errcheck // the clean-up fails if this did
	w.wantIn(w.Pipe(w.hookEvent("ls"), "picket", "hook", "codex").Stdout, denied, "did not answer", "picket stop")
}

func TestHookTakesEventsUpToTheLimit(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.SetPolicy(markerPolicy)
	padded := func(size int) string { return strings.Repeat(" ", size) + w.hookEvent("touch forbidden") }
	w.wantIn(w.Pipe(padded(2<<20), "picket", "hook", "codex").Stdout, denied, "Use the other door")
	w.wantIn(w.Pipe(padded(strictjson.MaxSize), "picket", "hook", "codex").String(), "exit status 2", "limit of 64 MiB")
}

// BenchmarkHook times whole processes in turn, on an allowed command with the daemon
// running. The targets: hook/empty 2.5 at most, safety-net/hook 20 at least.
func BenchmarkHook(b *testing.B) {
	const rounds, perRound = 41, 10
	w := benchWorld(b)
	empty := filepath.Join(w.Bin, "empty")
	source := w.WriteFile(w.Temp+"/empty.go", "package main\n\nfunc main() {}\n")
	if output, err := exec.Command("go", "build", "-o", empty, source).CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	picket := []string{"picket", "hook", "claude-code"}
	safetyNet := []string{"node", w.Tool("cc-safety-net", ".bin/cc-safety-net"), "hook", "--claude-code"}
	w.wantIn(w.Pipe(w.hookEvent("git push --force"), picket...).Stdout, "git.force-push")
	w.wantIn(w.Pipe(w.hookEvent("git push --force"), safetyNet...).Stdout, denied)

	// Files for streams, since copying through pipes would add the same to each and flatter the ratio.
	event := w.WriteFile(w.Temp+"/event.json", w.hookEvent("git status --short && go test ./..."))
	said, err := os.Create(w.Temp + "/said")
	w.must(err)
	defer said.Close()
	milliseconds := func(argv ...string) float64 {
		input, err := os.Open(event)
		w.must(err)
		defer input.Close()
		command := w.Command(context.Background(), argv...)
		command.Stdin = input
		command.Stdout = said
		command.Stderr = said
		start := time.Now()
		w.must(command.Run())
		return time.Since(start).Seconds() * 1000
	}
	var bare, hook, other []float64
	for range rounds {
		other = append(other, milliseconds(safetyNet...))
		for range perRound {
			bare = append(bare, milliseconds(empty))
			hook = append(hook, milliseconds(picket...))
		}
	}
	text := w.ReadFile(said.Name())
	recorded := len(w.journal("--verdict", "allow"))
	if text != "" || recorded != len(hook) {
		b.Fatalf("got %d allowed calls in the journal, want %d; the hooks said %q", recorded, len(hook), text)
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	b.ReportMetric(median(hook), "ms/hook")
	b.ReportMetric(median(hook)/median(bare), "hook/empty")
	b.ReportMetric(median(other)/median(hook), "safety-net/hook")
}
