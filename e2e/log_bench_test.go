package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"picket/internal/store"
)

// BenchmarkLongJournal reads a journal of a million entries: in a project with recent entries, in one with
// none, and as a whole.
func BenchmarkLongJournal(b *testing.B) {
	w := benchWorld(b)
	w.MustRun("picket", "log")
	w.WriteFile("../unused/.git/HEAD", "")
	w.fillTenProjects(1_000_000)
	seconds := func(script, want string) float64 {
		began := time.Now()
		w.wantIn(w.MustRun("sh", "-c", script), want)
		return time.Since(began).Seconds()
	}
	whole := seconds("picket log --kind undo; echo read", "read")
	recent := seconds("picket log --here", "These are the last 20")
	latest := seconds("picket why", "git push --force")
	none := seconds("cd ../unused && picket log --here", "-n N looks further back")
	b.ReportMetric(1000*recent, "ms/log")
	b.ReportMetric(1000*latest, "ms/why")
	b.ReportMetric(1000*none, "ms/log-none")
	b.ReportMetric(recent/whole, "log/whole")
	b.ReportMetric(none/whole, "log-none/whole")
}

// fillTenProjects spreads entries over ten projects, and stops one call in a thousand.
func (w world) fillTenProjects(count int) {
	db, err := store.Open(w.Env["PICKET_HOME"])
	w.must(err)
	defer db.Close()
	var batch []store.Entry
	for n := range count {
		entry := store.Entry{
			Time: time.Now(), Kind: store.KindCall, Agent: "pi", Session: fmt.Sprintf("%036d", n/500),
			Project: w.Project, Call: fmt.Sprintf("call_%024d", n), Tool: "bash", Digest: strings.Repeat("0", 32),
			Verdict: "allow", Outcome: "run", Summary: "go test ./...", Rules: []store.RuleRef{{ID: "default.builtin"}},
		}
		if n%10 != 0 {
			entry.Project = fmt.Sprintf("%s/other%d", w.Home, n%10)
		}
		if n%1000 == 0 {
			entry.Verdict = "never"
			entry.Outcome = "block"
			entry.Summary = "git push --force"
		}
		entry.Args = fmt.Appendf(nil, `{"command":%q}`, entry.Summary)
		batch = append(batch, entry)
		if len(batch) == 10_000 {
			w.must(db.Commit(store.Change{Entries: batch}))
			batch = nil
		}
	}
}
