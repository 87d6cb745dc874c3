package e2e

import (
	"fmt"
	"slices"
	"testing"

	"picket/internal/store"
	"picket/internal/testkit/agenttest"
)

// untilPainted times a search from the input event to the start of the frame after the one that shows its rows.
const untilPainted = `new Promise((resolve) => {
	const start = performance.now();
	search.value = %q;
	search.dispatchEvent(new Event("input", { bubbles: true }));
	requestAnimationFrame(() => requestAnimationFrame(() => resolve(performance.now() - start)));
})`

func BenchmarkReportSearch(b *testing.B) {
	for _, sessions := range []int{1, 400} {
		b.Run(fmt.Sprint(sessions, "-sessions"), func(b *testing.B) {
			w := benchWorld(b)
			w.fillJournal(sessions, 20_000)
			w.writeReport()
			var page reportPage
			opening := seconds(func() { page = reportPage{w.Browse(w.Root + "/report.html"), w} })
			page.Picture(1280, 900)
			page.Do("Runtime.evaluate", object{"expression": "timelines.scrollIntoView()"})
			w.wantIn(page.texts("#count"), "20,000 rows")
			page.Do("Performance.enable", object{"timeDomain": "threadTicks"})
			var times, cpuTimes []float64
			for _, words := range []string{"ssh key", "file123", "no such thing", "git"} {
				for typed := range len(words) + 1 {
					script := fmt.Sprintf(untilPainted, words[:typed])
					before := page.cpuMilliseconds()
					reply := page.Do("Runtime.evaluate", object{"expression": script, "awaitPromise": true})
					times = append(times, reply.Get("result", "value").(float64))
					cpuTimes = append(cpuTimes, page.cpuMilliseconds()-before)
				}
			}
			w.wantIn(page.rows(), "git status")
			b.ReportMetric(median(times), "ms-median")
			b.ReportMetric(slices.Max(times), "ms-worst")
			b.ReportMetric(median(cpuTimes), "ms-cpu-median")
			b.ReportMetric(slices.Max(cpuTimes), "ms-cpu-worst")
			b.ReportMetric(opening, "s-open")
		})
	}
}

// cpuMilliseconds is what the page's process has used, on all its threads.
func (p reportPage) cpuMilliseconds() float64 {
	metrics, _ := p.Do("Performance.getMetrics", object{}).Get("metrics").([]any)
	i := slices.IndexFunc(metrics, func(metric any) bool { return metric.(object)["name"] == "ProcessTime" })
	return 1000 * metrics[i].(object)["value"].(float64)
}

// fillJournal repeats the calls of a real session, of which one in four was stopped.
func (w world) fillJournal(sessions, rows int) {
	pi := w.RPC(agenttest.Guarded())
	pi.Try(agenttest.Bash("git status --short && git log --oneline | head -5"))
	pi.Try(agenttest.Write("src/cart.js", "export const total = 1;\n"))
	pi.Try(agenttest.Read("src/cart.js"))
	pi.Try(agenttest.Bash("ls && cat ~/.ssh/id_ed25519"))
	pi.Close()
	w.MustRun("picket", "stop")
	db, err := store.OpenChosen(w.PicketHome)
	w.must(err)
	defer db.Close()
	var calls []store.Entry
	w.must(db.After(0, func(entry store.Entry) bool {
		if entry.Kind == store.KindCall {
			calls = append(calls, entry)
		}
		return true
	}))
	var change store.Change
	for n := range rows {
		entry := calls[n%len(calls)]
		entry.Seq = 0
		entry.Session = fmt.Sprint("session-", n*sessions/rows)
		entry.Call = fmt.Sprint("call-", n)
		entry.Summary += fmt.Sprint(" file", n)
		change.Entries = append(change.Entries, entry)
	}
	w.must(db.Commit(change))
}
