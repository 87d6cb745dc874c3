package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"picket/internal/testkit/agenttest"
)

// A step of a turn lasts from one request at the model to the next.
type step struct {
	name  string
	reply agenttest.Reply
}

// turnSteps is ordinary work on a 20 KB file that no earlier turn has seen.
func (w world) turnSteps(turn int) []step {
	var lines []string
	for n := range 400 {
		lines = append(lines, fmt.Sprintf("func handler%d_%d(key string) error { return nil }\n", turn, n))
	}
	path := w.WriteFile(fmt.Sprintf("src/file%d.go", turn), strings.Join(lines, ""))
	change := edit(path, lines[7], "")
	return []step{
		{"read", agenttest.Use(agenttest.Read(path))},
		{"bash", agenttest.Use(agenttest.Bash("grep -n 'handler.*1(' " + path))},
		{"edit", agenttest.Use(change)},
		{"reply", agenttest.Reply{Text: lines[:40], Calls: []agenttest.Call{agenttest.Read("/dev/null")}}},
	}
}

// timeTurn adds the milliseconds of each step, and of the whole turn, to times.
func (w world) timeTurn(pi *agenttest.Session, turn int, times map[string][]float64) {
	steps := w.turnSteps(turn)
	arrivals := make(chan time.Time, len(steps)+1)
	w.Model.Follow(func(agenttest.Request) agenttest.Reply {
		done := len(arrivals)
		arrivals <- time.Now()
		if done == len(steps) {
			return agenttest.Say(agenttest.Done)
		}
		return steps[done].reply
	})
	start := time.Now()
	pi.Prompt(fmt.Sprint("Task ", turn))
	times["turn"] = append(times["turn"], time.Since(start).Seconds()*1000)
	if len(arrivals) != len(steps)+1 {
		events := pi.Events()
		w.tb.Fatalf("turn %d ended after %d requests: %s", turn, len(arrivals), events[len(events)-3].Line)
	}
	w.wantIn(strings.Join(w.Model.Results("")[len(steps)*turn:], ""), "return nil", "Successfully replaced")
	from := <-arrivals
	times["prompt"] = append(times["prompt"], from.Sub(start).Seconds()*1000)
	for _, s := range steps {
		to := <-arrivals
		times[s.name] = append(times[s.name], to.Sub(from).Seconds()*1000)
		from = to
	}
}

// BenchmarkTurn gives what Picket adds to each step of a real Pi turn, with a
// model that answers at once, as the history grows to about 1 MB.
func BenchmarkTurn(b *testing.B) {
	const turns = 41
	bare := benchWorld(b)
	guarded := benchWorld(b)
	keyed := withEgress(benchWorld(b)).world
	worlds := []world{bare, guarded, keyed}
	sessions := []*agenttest.Session{
		bare.RPC(agenttest.Plain()), guarded.RPC(agenttest.Guarded()), keyed.RPC(agenttest.Guarded()),
	}
	times := []map[string][]float64{{}, {}, {}}
	for turn := range turns {
		for i, w := range worlds {
			w.timeTurn(sessions[i], turn, times[i])
		}
	}
	for name := range times[0] {
		b.ReportMetric(median(times[1][name])-median(times[0][name]), "added-ms/"+name)
	}
	unguarded := median(times[0]["turn"])
	b.ReportMetric(unguarded, "ms/bare")
	b.ReportMetric(median(times[1]["turn"])/unguarded, "guarded/bare")
	b.ReportMetric(median(times[2]["turn"])/unguarded, "egress/bare")
}
