package runner

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"picket/internal/testkit/projecttest"
)

// BenchmarkRun compares starting a command through picket run with bare
// bubblewrap in the same namespaces. The two take turns; the ratio is of medians.
func BenchmarkRun(b *testing.B) {
	for _, size := range projecttest.Sizes {
		b.Run(size.String(), func(b *testing.B) {
			r := newRig(b, os.Geteuid(), best())
			for _, name := range []string{
				".env", "~/.ssh/id_ed25519", "~/.ssh/config", "~/.aws/credentials", "~/.pi/agent/auth.json",
			} {
				r.write(name, "text")
			}
			r.must(size.Fill(r.project))
			commands := [][]string{
				{
					"bwrap", "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-net",
					"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "true",
				},
				{r.picket, "run", "--profile", "offline", "true"},
			}
			r.succeeds(commands[1]...)
			var times [2][]time.Duration
			for b.Loop() {
				for i, argv := range commands {
					command := r.command(argv...)
					start := time.Now()
					r.must(command.Run())
					times[i] = append(times[i], time.Since(start))
				}
			}
			median := func(times []time.Duration) float64 {
				return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
			}
			b.ReportMetric(median(times[0]), "bare-ms")
			b.ReportMetric(median(times[1]), "run-ms")
			b.ReportMetric(median(times[1])/median(times[0]), "x-bare")
			b.ReportMetric(0, "ns/op")
		})
	}
}

var everyday = flag.String("everyday", "",
	"a `file` of calls as picket check --json reads them, in the project /home/user/project")

// BenchmarkSuspiciousSession judges everyday commands as one suspicious session,
// and runs none of them. The target is that 1.5% at most are stopped.
func BenchmarkSuspiciousSession(b *testing.B) {
	if *everyday == "" {
		b.Skip("name a file of calls with -everyday")
	}
	r := newRig(b, os.Geteuid(), best())
	text, err := os.ReadFile(*everyday)
	r.must(err)
	calls := `{"session":"s","tool":"bash","input":{"command":"gh pr view 1"}}` + "\n"
	inSession := strings.NewReplacer("\n{", "\n"+`{"session":"s",`, "/home/user", r.home)
	calls += inSession.Replace("\n" + string(text))[1:]
	for b.Loop() {
		check := r.command(r.picket, "check", "--json")
		check.Stdin = strings.NewReader(calls)
		out, err := check.Output()
		r.must(err)
		_, answers, _ := strings.Cut(string(out), "\n")
		r.wantIn(answers, `"sandbox":"workspace"`)
		share := func(field string) float64 {
			return 100 * float64(strings.Count(answers, field)) / float64(strings.Count(answers, "\n"))
		}
		b.ReportMetric(100-share(`"verdict":"allow"`), "%-stopped")
		b.ReportMetric(share(`"sandbox":"outside"`), "%-outside")
	}
	b.ReportMetric(0, "ns/op")
}
