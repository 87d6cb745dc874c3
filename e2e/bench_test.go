package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"picket/internal/testkit/agenttest"
)

// Each benchmark does a fixed amount of work in a world of its own, and reports
// its own units. Time per iteration would only measure the set-up.
func benchWorld(b *testing.B) world {
	b.ReportMetric(0, "ns/op")
	return world{agenttest.NewWorld(b, agenttest.Config{}), b}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// thousandRules has ten rules that name the tool, each with a predicate that
// must be evaluated and does not hold.
func thousandRules(tool, argument string) string {
	var policy strings.Builder
	for n := range 1000 {
		name := fmt.Sprintf("tool_%d", n)
		if n%100 == 0 {
			name = tool
		}
		when := fmt.Sprintf(`args.%s.contains("word%d")`, argument, n)
		fmt.Fprintf(&policy, "[[rule]]\nverdict = 'never'\ntool = %q\nwhen = '%s'\n", name, when)
	}
	return policy.String()
}

// timings are median microseconds.
type timings struct {
	Echo     float64 `json:"echo"`
	Decision float64 `json:"decision"`
}

// timeDecisions has the extension, inside the real Pi, decide the call many times.
func (w world) timeDecisions(call agenttest.Call, rounds int) (t timings) {
	w.tb.Helper()
	w.Env["STOPWATCH_EXTENSION"] = strings.TrimSpace(w.MustRun("picket", "extension"))
	w.MustRun("picket", "serve", "--detach")
	before := len(w.journal("--verdict", "allow"))
	pi := w.RPC(agenttest.Plain("-e", w.fixture("stopwatch.js")))
	job := object{"socket": w.socket(), "tool": call.Tool, "input": call.Args, "rounds": rounds}
	shown := pi.Slash("/stopwatch " + agenttest.JSON(job))
	if recorded := len(w.journal("--verdict", "allow")) - before; recorded < rounds {
		w.tb.Fatalf("got %d allowed calls in the journal, want %d: %v", recorded, rounds, pi.Events())
	}
	w.must(json.Unmarshal([]byte(shown), &t))
	return t
}

// BenchmarkDecision compares an allowed call, journal included, with a bare
// echo over the same socket. The target is 6 times at most.
func BenchmarkDecision(b *testing.B) {
	for argument, call := range map[string]agenttest.Call{
		"path":    agenttest.Read("src/main.go"),
		"command": agenttest.Bash("git status --short"),
	} {
		b.Run(call.Tool, func(b *testing.B) {
			w := benchWorld(b)
			w.SetPolicy(thousandRules(call.Tool, argument))
			t := w.timeDecisions(call, 5000)
			b.ReportMetric(t.Echo, "µs/echo")
			b.ReportMetric(t.Decision, "µs/decision")
			b.ReportMetric(t.Decision/t.Echo, "decision/echo")
		})
	}
}

// BenchmarkDaemonMemory measures a daemon that holds a thousand rules and has
// served ten sessions, all still open. The target is under 60 MB.
func BenchmarkDaemonMemory(b *testing.B) {
	w := benchWorld(b)
	w.SetPolicy(thousandRules("bash", "command"))
	for range 10 {
		w.timeDecisions(agenttest.Bash("git status --short"), 100)
	}
	b.ReportMetric(w.daemonMB(resident), "MB-resident")
}

// timeStart runs one prompt, and returns how long Pi took to reach the model.
func (w world) timeStart(launch agenttest.Launch) time.Duration {
	w.tb.Helper()
	reached := make(chan time.Time, 1)
	w.Model.Follow(func(agenttest.Request) agenttest.Reply {
		reached <- time.Now()
		return agenttest.Say(agenttest.Done)
	})
	start := time.Now()
	if outcome := w.Print(launch, "go"); outcome != (agenttest.Outcome{Stdout: agenttest.Done + "\n"}) {
		w.tb.Fatal(outcome)
	}
	return (<-reached).Sub(start)
}

// BenchmarkStart compares each way in with an unguarded Pi, from launch to the
// first model request, with the daemon running. The target is 1.10 at most.
// An empty extension shows how much of that Pi spends on loading any.
func BenchmarkStart(b *testing.B) {
	const rounds = 81
	w := benchWorld(b)
	connected := benchWorld(b)
	connected.MustRun("picket", "init", "pi", "--yes")
	empty := w.WriteFile(w.Temp+"/empty.ts", "export default function () {}\n")
	var bare, withEmpty, picketPi, afterInit []float64
	for range rounds + 1 {
		unguarded := w.timeStart(agenttest.Plain()).Seconds()
		bare = append(bare, unguarded)
		withEmpty = append(withEmpty, w.timeStart(agenttest.Plain("-e", empty)).Seconds()/unguarded)
		picketPi = append(picketPi, w.timeStart(agenttest.Guarded()).Seconds()/unguarded)
		afterInit = append(afterInit, connected.timeStart(agenttest.Plain()).Seconds()/unguarded)
	}
	// The first round starts the daemons and fills the caches.
	b.ReportMetric(median(bare[1:])*1000, "ms/bare")
	b.ReportMetric(median(withEmpty[1:]), "empty/bare")
	b.ReportMetric(median(picketPi[1:]), "picket-pi/bare")
	b.ReportMetric(median(afterInit[1:]), "init/bare")
}
