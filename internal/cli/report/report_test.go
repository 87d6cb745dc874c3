package report_test

import (
	"strings"
	"testing"
	"time"

	"picket/internal/base/home"
	"picket/internal/cli/report"
	"picket/internal/policy"
	"picket/internal/store"
)

func newReport(t *testing.T) *report.Report {
	dir := t.TempDir()
	current := policy.Load(policy.Where{Dirs: home.Dirs{User: dir, Config: dir, State: dir}})
	return report.New(current, time.Unix(0, 0))
}

// write reports on entries that are given newest first.
func write(t *testing.T, entries ...store.Entry) (*report.Report, string) {
	t.Helper()
	r := newReport(t)
	for _, entry := range entries {
		r.Add(entry)
	}
	var page strings.Builder
	if err := r.Write(&page); err != nil {
		t.Fatal(err)
	}
	return r, page.String()
}

func call(id, outcome, by string, rules ...store.RuleRef) store.Entry {
	return store.Entry{
		Kind: store.KindCall, Session: "s", Tool: "bash",
		Call: id, Outcome: outcome, By: by, Rules: rules,
	}
}

func TestAQuestionAndItsAnswerCountOnce(t *testing.T) {
	r, _ := write(t,
		call("unanswered", "ask", ""),
		call("declined", "block", "no"), call("declined", "ask", ""),
		call("approved", "run", "once"), call("approved", "ask", ""),
		call("allowed", "run", ""),
	)
	if want := (report.Counts{Calls: 4, Asked: 3, Stopped: 1}); r.Counts != want {
		t.Errorf("got %+v, want %+v", r.Counts, want)
	}
	var kinds []string
	for _, row := range r.Sessions[0].Rows {
		kinds = append(kinds, row.Kind)
	}
	if got := strings.Join(kinds, " "); got != "allowed asked stopped asked" {
		t.Errorf("the timeline is %q", got)
	}
}

func TestTheRuleThatInterruptsMostComesFirstWithItsRemedy(t *testing.T) {
	own := store.RuleRef{ID: "deploy", Place: "picket.toml:3:1"}
	byDefault := store.RuleRef{ID: "default.builtin"}
	r, _ := write(t, call("1", "block", "", byDefault), call("2", "run", "once", own), call("3", "block", "no", own))
	if len(r.Rules) != 2 {
		t.Fatalf("got %d rules, want 2", len(r.Rules))
	}
	if got := r.Rules[0]; got.ID != own.ID || got.Approved != 1 || got.Lines != `window = "1h"` {
		t.Errorf("the first is %+v", got)
	}
	if got := r.Rules[1]; got.Share != 50 || !strings.HasSuffix(got.Lines, `tool = "bash"`) {
		t.Errorf("the second is %+v", got)
	}
}

func TestWhatASessionWroteStaysText(t *testing.T) {
	const markup = "<marquee>\x1b[2J"
	entry := call("1", "block", "", store.RuleRef{ID: markup, Place: markup})
	for _, field := range []*string{&entry.Session, &entry.Project, &entry.Tool, &entry.Summary, &entry.Exception} {
		*field = markup
	}
	_, page := write(t, entry)
	if strings.Contains(page, "<marquee") || strings.Contains(page, "\x1b") {
		t.Error("the page holds a session's markup or control characters")
	}
	if !strings.Contains(page, "&lt;marquee&gt;") {
		t.Error("the page lacks the session's text")
	}
}

func TestAFullReportSaysThatItIsCut(t *testing.T) {
	const limit = 20_000
	r := newReport(t)
	for n := range limit {
		if !r.Add(call("c", "run", "")) || r.Cut {
			t.Fatalf("cut at entry %d", n+1)
		}
	}
	if r.Add(call("c", "run", "")) || !r.Cut || r.Calls != limit {
		t.Errorf("past the limit: cut is %t, with %d calls", r.Cut, r.Calls)
	}
}
