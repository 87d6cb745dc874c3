package undo

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"
	"time"
)

// BenchmarkCheckpoint compares checkpoints with git in one run, on trees of twenty
// files of 1 KB to a folder that are committed and packed. Each figure is a median.
func BenchmarkCheckpoint(b *testing.B) {
	unchanged := map[int]float64{}
	for _, files := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			r := rigIn(b, b.TempDir())
			r.plant(files)
			status := median(5, func() float64 { return r.timeGit("status", "--porcelain") })

			heapBefore := liveHeap()
			b.ReportMetric(timeOf(r.open)/1e3, "s-cold")
			b.ReportMetric((liveHeap()-heapBefore)/1e6, "MB-heap")
			b.ReportMetric(status, "ms-status")
			b.ReportMetric(median(5, func() float64 {
				r.stop()
				return timeOf(r.open)
			})/status, "seen-before/status")

			unchanged[files] = median(1001, func() float64 { return r.timeCall(Call{}, func() {}) })
			b.ReportMetric(unchanged[files]*1e3, "µs-unchanged")
			b.ReportMetric(unchanged[files]/status, "unchanged/status")
			b.ReportMetric(unchanged[files]/unchanged[1000], "unchanged/at-1000")
			r.compareWithShadow(b, files)
		})
	}
}

func benchFile(i int) string { return fmt.Sprintf("p%d/q%d/file%d.txt", i/1000, i/20%50, i%20) }

func benchText(i, version int) []byte {
	return fmt.Appendf(nil, "%d %d\n%x", i, version, noise(byte(i), 500))
}

func (r *rig) plant(files int) {
	for i := range files {
		r.write(benchFile(i), benchText(i, 0))
	}
	// Straight into one pack, and with a shadow repository that starts from the same index.
	r.sh(`git init -q; git -c core.bigFileThreshold=1 -c core.compression=0 add -A; git -c gc.auto=0 commit -qm one
		git init -q --bare ../shadow; echo "$PWD/.git/objects" > ../shadow/objects/info/alternates
		git status --porcelain; cp .git/index ../shadow/index`)
}

// open is the first checkpoint of a new daemon.
func (r *rig) open() {
	r.restart("first")
	r.must(r.session.Checkpoint(nil, time.Hour))
}

// timeCall is all that the checkpoints around one call take, without the call itself.
func (r *rig) timeCall(c Call, run func()) float64 {
	var id string
	before := timeOf(func() { id = r.begin(r.session, c) })
	run()
	return before + timeOf(func() { r.session.End(id) })
}

// compareWithShadow changes ten other files in each round. In every second round the call overwrites
// them, and so its end also asks git whether that has lost any work.
func (r *rig) compareWithShadow(b *testing.B, files int) {
	const rounds = 10
	var edited, overwritten, shadows []float64
	shadow := []string{"--git-dir=../shadow", "--work-tree=."}
	for round := range rounds {
		c := Call{Edits: round%2 == 0}
		took := r.timeCall(c, func() {
			for i := round; i < files; i += files / 10 {
				r.write(benchFile(i), benchText(i, 1))
			}
		})
		if c.Edits {
			edited = append(edited, took)
		} else {
			overwritten = append(overwritten, took)
		}
		shadows = append(shadows, r.timeGit(append(shadow, "add", "-A")...)+r.timeGit(append(shadow, "write-tree")...))
	}
	if records := r.history(); len(records) != rounds || len(records[0].Changes) != 10 {
		b.Fatalf("got %d steps in the log, want %d of ten changes", len(records), rounds)
	}
	b.ReportMetric(middle(edited), "ms-ten-changed")
	b.ReportMetric(middle(edited)/middle(shadows), "ten-changed/shadow")
	b.ReportMetric(middle(overwritten)/middle(shadows), "with-notice/shadow")
}

func (r *rig) timeGit(args ...string) float64 {
	command := exec.Command("git", args...)
	command.Dir = r.root
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	return timeOf(func() { r.must(command.Run()) })
}

// timeOf is in milliseconds.
func timeOf(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds() * 1e3
}

func median(times int, measure func() float64) float64 {
	values := make([]float64, times)
	for i := range values {
		values[i] = measure()
	}
	return middle(values)
}

func middle(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
