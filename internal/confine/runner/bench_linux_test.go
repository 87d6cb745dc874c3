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
// The project's first run, which starts its host, is reported apart.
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
			began := time.Now()
			r.succeeds(commands[1]...)
			first := time.Since(began)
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
			b.ReportMetric(first.Seconds()*1000, "first-ms")
			b.ReportMetric(median(times[0]), "bare-ms")
			b.ReportMetric(median(times[1]), "run-ms")
			b.ReportMetric(median(times[1])/median(times[0]), "x-bare")
			b.ReportMetric(0, "ns/op")
		})
	}
}

var everyday = flag.String("everyday", "",
	"a `file` of calls as picket check --json reads them, in the project /home/user/project")

// BenchmarkEveryday judges each everyday command in a clean session, for what it does.
// The target is that 0.8% at most are stopped.
func BenchmarkEveryday(b *testing.B) {
	r, calls := everydayRig(b, "[sandbox]\nmode = 'off'")
	for b.Loop() {
		b.ReportMetric(100-shareOf(r.judge(calls), `"verdict":"allow"`), "%-stopped")
	}
}

// BenchmarkSuspiciousSession judges them as one suspicious session. The target is that 1.5% at most are stopped.
func BenchmarkSuspiciousSession(b *testing.B) {
	r, calls := everydayRig(b, "")
	calls = `{"session":"s","tool":"bash","input":{"command":"gh pr view 1"}}` +
		strings.ReplaceAll("\n"+calls, "\n{", "\n"+`{"session":"s",`)
	for b.Loop() {
		_, answers, _ := strings.Cut(r.judge(calls), "\n")
		r.wantIn(answers, `"sandbox":"workspace"`)
		b.ReportMetric(100-shareOf(answers, `"verdict":"allow"`), "%-stopped")
		b.ReportMetric(shareOf(answers, `"sandbox":"outside"`), "%-outside")
	}
}

// everydayRig leaves out the questions about hosts and repositories, since the commands come from several projects.
func everydayRig(b *testing.B, policy string) (r *rig, calls string) {
	if *everyday == "" {
		b.Skip("name a file of calls with -everyday")
	}
	b.ReportMetric(0, "ns/op")
	r = newRig(b, os.Geteuid(), best())
	r.policy("disable = ['network.new-host']\n" + policy)
	text, err := os.ReadFile(*everyday)
	r.must(err)
	return r, strings.ReplaceAll(string(text), "/home/user", r.home)
}

// judge runs none of the calls.
func (r *rig) judge(calls string) (answers string) {
	check := r.command(r.picket, "check", "--json")
	check.Stdin = strings.NewReader(calls)
	out, err := check.Output()
	r.must(err)
	return string(out)
}

// shareOf is the percentage of answers that hold a field.
func shareOf(answers, field string) float64 {
	return 100 * float64(strings.Count(answers, field)) / float64(strings.Count(answers, "\n"))
}
