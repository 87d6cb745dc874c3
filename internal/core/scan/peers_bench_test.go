package scan_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

var (
	picketFlag     = flag.String("picket", "", "path of the picket command to compare with its peers")
	gitleaksFlag   = flag.String("gitleaks", "", "path of the gitleaks command")
	kingfisherFlag = flag.String("kingfisher", "", "path of Kingfisher's native binary")
)

// A timedCommand scans a file on one core, with a home of its own.
type timedCommand struct {
	argv      []string
	home      string
	wall, cpu []float64
}

// newTimedCommand appends the path of a file that holds size bytes of source.
func newTimedCommand(b *testing.B, size int, argv ...string) *timedCommand {
	text, path := sourceOfSize(b, size), filepath.Join(b.TempDir(), "source.go")
	if len(text) < size {
		b.Fatalf("the corpus has %d bytes, and this needs %d", len(text), size)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		b.Fatal(err)
	}
	return &timedCommand{argv: slices.Concat([]string{"--cpu-list", "0"}, argv, []string{path}), home: b.TempDir()}
}

func picketScan(b *testing.B, size int) *timedCommand {
	return newTimedCommand(b, size, *picketFlag, "scan")
}

// kingfisherScan has no network, since Kingfisher can send what it finds to the issuer.
func kingfisherScan(b *testing.B, size int) *timedCommand {
	return newTimedCommand(b, size, "bwrap", "--unshare-net", "--dev-bind", "/", "/",
		*kingfisherFlag, "scan", "--no-validate", "--no-update-check", "--jobs", "1")
}

func (c *timedCommand) run(b *testing.B) {
	command := exec.Command("taskset", c.argv...)
	command.Dir = c.home
	command.Env = []string{"HOME=" + c.home, "PATH=" + os.Getenv("PATH")}
	start := time.Now()
	out, err := command.CombinedOutput()
	c.wall = append(c.wall, time.Since(start).Seconds())
	findingsStatus := 1
	if slices.Contains(c.argv, *kingfisherFlag) {
		findingsStatus = 200
	}
	state := command.ProcessState
	if err != nil && state.ExitCode() != findingsStatus {
		b.Fatalf("%v: %v\n%s", c.argv, err, out)
	}
	c.cpu = append(c.cpu, (state.UserTime() + state.SystemTime()).Seconds())
}

func takeTurns(b *testing.B, rounds int, commands ...*timedCommand) {
	b.ReportMetric(0, "ns/op")
	for range rounds {
		for _, command := range commands {
			command.run(b)
		}
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkBesideGitleaks compares whole commands on 20 MB.
func BenchmarkBesideGitleaks(b *testing.B) {
	if *picketFlag == "" || *gitleaksFlag == "" {
		b.Skip("needs -picket and -gitleaks")
	}
	const size = 20_000_000
	ours, theirs := picketScan(b, size), newTimedCommand(b, size, *gitleaksFlag, "dir", "--no-banner", "--exit-code=0")
	takeTurns(b, 3, ours, ours, ours, theirs)
	b.ReportMetric(median(ours.wall)*1000, "ms/picket")
	b.ReportMetric(median(theirs.wall)*1000, "ms/gitleaks")
	b.ReportMetric(median(theirs.wall)/median(ours.wall), "x-gitleaks")
	b.ReportMetric(median(theirs.cpu)/median(ours.cpu), "x-gitleaks-cpu")
}

// BenchmarkBesideKingfisher compares what 40 MB more add to each whole command.
// That leaves out the start, which takes Kingfisher longer than the scan.
func BenchmarkBesideKingfisher(b *testing.B) {
	if *picketFlag == "" || *kingfisherFlag == "" {
		b.Skip("needs -picket and -kingfisher")
	}
	const small, large = 20_000_000, 60_000_000
	oursSmall, oursLarge := picketScan(b, small), picketScan(b, large)
	theirsSmall, theirsLarge := kingfisherScan(b, small), kingfisherScan(b, large)
	takeTurns(b, 15, oursSmall, theirsSmall, oursLarge, theirsLarge)
	// A difference of two times doubles their noise, so it is taken between the fastest runs.
	speed := func(onSmall, onLarge []float64) float64 {
		return (large - small) / 1e6 / (slices.Min(onLarge) - slices.Min(onSmall))
	}
	ours, theirs := speed(oursSmall.wall, oursLarge.wall), speed(theirsSmall.wall, theirsLarge.wall)
	b.ReportMetric(speed(oursSmall.cpu, oursLarge.cpu)/speed(theirsSmall.cpu, theirsLarge.cpu), "x-kingfisher-cpu")
	if ours <= 0 || theirs <= 0 {
		b.Log("the machine is too busy to compare elapsed times")
		return
	}
	b.ReportMetric(ours, "picket-MB/s")
	b.ReportMetric(theirs, "kingfisher-MB/s")
	b.ReportMetric(ours/theirs, "x-kingfisher")
}
