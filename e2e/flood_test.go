package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/scantest"
)

// tokenLog has a token of its own on each line.
func tokenLog(seed, lines int) string {
	r := rand.New(rand.NewPCG(uint64(seed), 1))
	var log strings.Builder
	for n := range lines {
		fmt.Fprintf(&log, "request %06d used %s\n", n, scantest.New(r, "npm-token").Value)
	}
	return log.String()
}

// waysToALog are calls that read one, by name.
func waysToALog(path string) map[string]agenttest.Call {
	return map[string]agenttest.Call{
		"cat":  agenttest.Bash("cat " + path),
		"tac":  agenttest.Bash("tac " + path),
		"head": agenttest.Bash("head -5 " + path),
		"read": agenttest.Read(path),
	}
}

func TestALogOfManyTokensReadsAsPicketScanPrintsIt(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.WriteFile("app.log", tokenLog(1, 100_000))
	lines := strings.SplitAfter(w.MustRun("picket", "scan", "--redact", "app.log"), "\n")
	first := strings.Join(lines[:5], "")
	last := strings.Join(lines[len(lines)-6:], "")
	w.wantIn(last, "request 099999 used [SECRET:npm-token:")
	pi := w.RPC(agenttest.Guarded())
	ways := waysToALog("app.log")
	for way, want := range map[string]string{"cat": last, "tac": lines[0], "head": first, "read": first} {
		result := pi.Try(ways[way])
		if !strings.Contains(result, want) || strings.Contains(result, "npm_") {
			t.Errorf("%s: got %.300q, want it to hold %q and no token", way, result, want)
		}
	}
	w.blocked(pi, agenttest.Bash("echo '"+w.placeholderIn(lines[70_000])+"'"), "admission.placeholder")
}

// BenchmarkFlood compares what Picket adds to a call that reads a log full of tokens
// with the time of picket scan on that log. Each call gets tokens that are new to the daemon.
func BenchmarkFlood(b *testing.B) {
	for _, tokens := range []int{60_000, 100_000, 400_000} {
		for _, way := range []string{"cat", "tac", "head", "read"} {
			b.Run(fmt.Sprint(tokens, "/", way), func(b *testing.B) { timeFlood(b, tokens, waysToALog("app.log")[way]) })
		}
	}
}

func timeFlood(b *testing.B, tokens int, call agenttest.Call) {
	const rounds = 5
	bare := benchWorld(b)
	w := benchWorld(b)
	plain := bare.RPC(agenttest.Plain())
	guarded := w.RPC(agenttest.Guarded())
	plain.Try(agenttest.Bash("true"))
	guarded.Try(agenttest.Bash("true"))
	addedCPU := func() float64 {
		return w.cpuSeconds(w.daemonPID()) + w.cpuSeconds(guarded.Process().Pid) - w.cpuSeconds(plain.Process().Pid)
	}
	before := addedCPU()
	var command, added []float64
	var commandCPU time.Duration
	for round := range rounds {
		log := tokenLog(round, tokens)
		bare.WriteFile("app.log", log)
		w.WriteFile("app.log", log)
		scan := w.Command(b.Context(), "picket", "scan", "app.log")
		command = append(command, seconds(func() { w.wantIn(fmt.Sprint(scan.Run()), "exit status 1") }))
		commandCPU += scan.ProcessState.UserTime() + scan.ProcessState.SystemTime()
		with := seconds(func() { w.wantIn(guarded.Try(call), "used [SECRET:npm-token:") })
		added = append(added, with-seconds(func() { plain.Try(call) }))
	}
	b.ReportMetric(median(command)*1000, "ms/command")
	b.ReportMetric(median(added)*1000, "ms/session")
	b.ReportMetric(median(added)/median(command), "session/command")
	b.ReportMetric((addedCPU()-before)/commandCPU.Seconds(), "session/command-cpu")
	b.ReportMetric(w.daemonMB(peak), "MB-peak")
}

// cpuSeconds returns the processor time that a process has used.
func (w world) cpuSeconds(pid int) float64 {
	const ticksPerSecond, userField = 100, 11
	_, afterName, _ := strings.Cut(w.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)), ") ")
	var user, system float64
	_, err := fmt.Sscan(strings.Join(strings.Fields(afterName)[userField:], " "), &user, &system)
	w.must(err)
	return (user + system) / ticksPerSecond
}

func seconds(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}
