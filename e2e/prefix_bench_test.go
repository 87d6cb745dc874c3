package e2e

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"picket/internal/testkit/agenttest"
)

// BenchmarkPrefix compares a confined command through Claude Code's shell prefix, once its hook has
// run, with bare bubblewrap. Whole processes take turns. The target is 3 times at most.
func BenchmarkPrefix(b *testing.B) {
	const rounds = 200
	w := benchWorld(b)
	w.needBubblewrap()
	for _, name := range []string{"project/.env", ".ssh/id_ed25519", ".ssh/config", ".aws/credentials"} {
		w.WriteFile(w.Home+"/"+name, "text")
	}
	w.MustRun("picket", "init", "claude-code", "--yes")
	prefix := w.Home + "/.claude/hooks/picket-shell"
	w.Env["CLAUDE_CODE_SHELL_PREFIX"] = prefix
	w.Env["CLAUDE_CODE_SESSION_ID"] = "timed"
	w.Env["CLAUDE_PID"] = fmt.Sprint(os.Getpid())
	w.Env["SHELL"] = "/bin/bash"
	said, err := os.Create(w.Temp + "/said")
	w.must(err)
	defer said.Close()
	milliseconds := func(argv ...string) float64 {
		command := w.Command(context.Background(), argv...)
		command.Stdout = said
		command.Stderr = said
		start := time.Now()
		w.must(command.Run())
		return time.Since(start).Seconds() * 1000
	}

	var bare, confined []float64
	for round := range rounds {
		w.Pipe(agenttest.JSON(object{
			"hook_event_name": "PreToolUse", "session_id": "timed", "cwd": w.Project,
			"tool_name": "Bash", "tool_use_id": fmt.Sprint(round), "tool_input": object{"command": "true"},
		}), "picket", "hook", "claude-code")
		confined = append(confined, milliseconds(prefix, "eval 'true' < /dev/null && pwd -P >| "+w.Temp+"/cwd"))
		bare = append(bare, milliseconds("bwrap", "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-net",
			"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "true"))
	}
	journal := w.MustRun("picket", "log", "--json", "--last", fmt.Sprint(2*rounds))
	if got := strings.Count(journal, `"sandbox":"workspace"`); got != rounds {
		b.Fatalf("got %d confined calls in the journal, want %d", got, rounds)
	}
	median := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[rounds/2] }
	b.ReportMetric(median(bare), "bare-ms")
	b.ReportMetric(median(confined), "confined-ms")
	b.ReportMetric(confined[0], "first-ms")
	b.ReportMetric(median(confined)/median(bare), "x-bare")
}
