package e2e

import (
	"flag"
	"os"
	"strings"
	"testing"
)

var recordedSessions = flag.String("sessions", "",
	"a `file` of calls as picket check --json reads them, each with its session, in the project /home/user/project")

// BenchmarkInterruptions replays sessions under the default policy, and runs none of their commands.
// Each ask is answered for the session. The target is that 1% of the calls at most are asked about or stopped.
func BenchmarkInterruptions(b *testing.B) {
	if *recordedSessions == "" {
		b.Skip("name a file of calls with -sessions")
	}
	w := benchWorld(b)
	w.needBubblewrap()
	w.MustRun("git", "remote", "add", "origin", "https://github.com/me/project.git")
	text, err := os.ReadFile(*recordedSessions)
	w.must(err)
	calls := strings.NewReplacer("\n{", "\n"+`{"approve":"session",`, "/home/user", w.Home).Replace("\n" + string(text))
	outcome := w.Pipe(calls, "picket", "check", "--json")
	if outcome.Status != 0 {
		b.Fatal(outcome.Stderr)
	}
	w.wantIn(outcome.Stdout, `"sandbox":"workspace"`)
	judged := strings.Count(outcome.Stdout, "\n")
	asked := judged - strings.Count(outcome.Stdout, `{"verdict":"allow"`)
	b.ReportMetric(float64(asked), "asks")
	b.ReportMetric(100*float64(asked)/float64(judged), "%-asked")
}
