package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"picket/internal/guard"
	"picket/internal/testkit/agenttest"
)

// The daemon's resident memory: now, and the most that it has held at once.
const (
	resident = "VmRSS"
	peak     = "VmHWM"
)

func (w world) daemonMB(measure string) float64 { return w.processMB(w.daemonPID(), measure) }

func (w world) processMB(pid int, measure string) float64 {
	w.tb.Helper()
	status := w.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	match := regexp.MustCompile(measure + `:\s*(\d+)`).FindStringSubmatch(status)
	kib, err := strconv.ParseFloat(match[1], 64)
	w.must(err)
	return kib * 1024 / 1e6
}

// crowd opens sessions, ten to a project.
func (w world) crowd(size int) (sessions []*wire) {
	w.MustRun("picket", "serve", "--detach")
	for n := range size {
		project := filepath.Dir(w.WriteFile(fmt.Sprintf("%s/project%d/main.go", w.Home, n/10), ""))
		c, err := w.connect(guard.Opening{Session: fmt.Sprint("s", n), Cwd: project, Env: w.Env})
		w.must(err)
		w.tb.Cleanup(func() { c.Close() })
		sessions = append(sessions, c)
	}
	return sessions
}

// timeCall returns the seconds that an allowed call took.
func (w world) timeCall(c *wire, n int) float64 {
	start := time.Now()
	command := fmt.Sprintf("go test ./pkg%d/... 2>&1 | tail -20", n)
	decision, err := c.call(strconv.Itoa(n), agenttest.Bash(command))
	if err != nil || decision.Outcome != guard.Run {
		w.tb.Errorf("got %+v, %v", decision, err)
	}
	return time.Since(start).Seconds()
}

// rush has every session make calls as fast as it can, and returns their times, sorted.
func (w world) rush(sessions []*wire, calls int) []float64 {
	times := make([]float64, calls)
	var group sync.WaitGroup
	for first, c := range sessions {
		group.Go(func() {
			for n := first; n < calls && !w.tb.Failed(); n += len(sessions) {
				times[n] = w.timeCall(c, n)
			}
		})
	}
	group.Wait()
	slices.Sort(times)
	return times
}

// BenchmarkLoad has 200 sessions fill the journal to its retention of a million
// entries. That daemon and a new one then take turns, since the machine's speed
// drifts over the minutes between. The targets are flat times, and under 200 MB.
func BenchmarkLoad(b *testing.B) {
	const turns, perTurn = 20, 5000
	full := benchWorld(b)
	fresh := benchWorld(b)
	sessions := full.crowd(200)
	start := time.Now()
	full.rush(sessions, 1_000_000)
	b.ReportMetric(1e6/time.Since(start).Seconds(), "calls/s")
	newSessions := fresh.crowd(200)
	var late, early []float64
	for range turns {
		late = append(late, full.rush(sessions, perTurn)...)
		early = append(early, fresh.rush(newSessions, perTurn)...)
	}
	full.wantIn(full.MustRun("picket", "log", "verify"), "verifies: 100")
	slices.Sort(late)
	slices.Sort(early)
	p99 := len(late) * 99 / 100
	b.ReportMetric(median(late)*1000, "ms/full-median")
	b.ReportMetric(median(late)/median(early), "full/new-median")
	b.ReportMetric(late[p99]/early[p99], "full/new-p99")
	b.ReportMetric(fresh.daemonMB(peak), "MB-peak-new")
	b.ReportMetric(full.daemonMB(peak), "MB-peak")
}

// BenchmarkHugeResult admits one result near the limit, beside 200 sessions of
// which one keeps calling. A stall would put its longest wait near the result's time.
func BenchmarkHugeResult(b *testing.B) {
	w := benchWorld(b)
	sessions := w.crowd(200)
	w.rush(sessions, 2000)
	head := `{"id":1,"op":"admit","params":{"route":"result","texts":[{"text":"` + canaries{}.of("huge") + `\n`
	line := []byte(padded(head, `func main() { println(\"a line of text\") }\n`, "\"}]}}\n", 63*mib))
	admitted := make(chan error, 1)
	start := time.Now()
	go func() {
		if _, err := sessions[0].Write(line); err != nil {
			admitted <- err
			return
		}
		_, err := sessions[0].lines.Next()
		admitted <- err
	}()
	var waits []float64
	for len(admitted) == 0 {
		waits = append(waits, w.timeCall(sessions[1], len(waits)))
	}
	took := time.Since(start).Seconds()
	w.must(<-admitted)
	w.wantIn(w.MustRun("picket", "log", "--kind", "admission"), "redacted 1 finding")
	b.ReportMetric(took*1000, "ms/result")
	b.ReportMetric(slices.Max(waits)/took, "longest-wait/result")
	w.timeCall(sessions[0], 0)
	b.ReportMetric(w.daemonMB(peak), "MB-peak")
	b.ReportMetric(w.daemonMB(resident), "MB-afterwards")
}
