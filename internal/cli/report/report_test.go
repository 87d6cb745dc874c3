package report_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"picket/internal/base/home"
	"picket/internal/cli/report"
	"picket/internal/policy"
	"picket/internal/store"
	"picket/internal/undo"
)

func newReport(t *testing.T) *report.Report {
	dir := t.TempDir()
	return report.New(policy.Where{Dirs: home.Dirs{User: dir, Config: dir, State: dir}}, time.Unix(0, 0))
}

// write reports on entries that are given oldest first.
func write(t *testing.T, r *report.Report, entries ...store.Entry) string {
	t.Helper()
	for i := range entries {
		r.Add(entries[len(entries)-1-i])
	}
	var page strings.Builder
	if err := r.Write(&page); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func wantIn(t *testing.T, page string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func call(id, outcome, by string) store.Entry {
	return store.Entry{Kind: store.KindCall, Session: "s", Tool: "bash", Call: id, Digest: id, Outcome: outcome, By: by}
}

func answer(id, outcome string) store.Entry {
	entry := call(id, outcome, "")
	entry.Kind = store.KindAnswer
	return entry
}

func TestEachCallCountsOnce(t *testing.T) {
	question := call("c", "ask", "")
	held := question
	held.Held = true
	heldAgain := held
	heldAgain.Call = "again"
	retry := call("c", "run", "once")
	retry.Call = "retry"
	connection := call("c", "block", "")
	connection.Digest = "connection"
	connection.Sandbox = "connection"
	for name, test := range map[string]struct {
		entries               []store.Entry
		calls, asked, stopped int
	}{
		"approved":              {[]store.Entry{question, call("c", "run", "once")}, 1, 1, 0},
		"declined":              {[]store.Entry{question, call("c", "block", "no")}, 1, 1, 1},
		"never answered":        {[]store.Entry{question}, 1, 1, 1},
		"withdrawn":             {[]store.Entry{call("c", "run", ""), call("c", "block", "obligation")}, 1, 0, 1},
		"held twice":            {[]store.Entry{held, heldAgain}, 1, 0, 1},
		"held and declined":     {[]store.Entry{held, answer("c", "block")}, 1, 1, 1},
		"held and made again":   {[]store.Entry{held, answer("c", "approved"), retry}, 2, 1, 1},
		"answered in two ways":  {[]store.Entry{question, answer("c", "approved"), call("c", "run", "once")}, 1, 1, 0},
		"its connection failed": {[]store.Entry{call("c", "run", ""), connection}, 1, 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			wantIn(t, write(t, newReport(t), test.entries...),
				fmt.Sprintf("<b>%d</b> call", test.calls),
				fmt.Sprintf("<b>%d</b> asked", test.asked),
				fmt.Sprintf("<b>%d</b> stopped", test.stopped))
		})
	}
}

func TestAQuestionKeepsItsReasonWhenTheAnswerChangesTheVerdict(t *testing.T) {
	question := call("c", "ask", "")
	question.Causes = []store.Cause{{Rule: "dotenv", Reason: "May programs read the file?"}}
	wantIn(t, write(t, newReport(t), question, call("c", "run", "")), "May programs read", "it ran after your answer")
}

func found(id, route string, more int, placeholders ...string) store.Entry {
	entry := store.Entry{Kind: store.KindAdmission, Session: "s", Call: id, Outcome: "redact", MoreFindings: more}
	entry.Summary = route + ": redacted"
	for _, placeholder := range placeholders {
		entry.Findings = append(entry.Findings, store.Finding{Detector: "token", Placeholder: placeholder})
	}
	return entry
}

func TestSecretsCountOnceWhereverTheyWereFound(t *testing.T) {
	reply := found("", "reply", 0, "[written]")
	wrote := call("1", "run", "")
	wrote.Findings = found("", "", 0, "[written]", "[only in arguments]").Findings
	page := write(t, newReport(t), reply, wrote, found("1", "result", 70, "[a]"), found("1", "result", 0, "[b]"))
	wantIn(t, page, "<b>74</b> secrets found", "72 secrets hidden in", "and 70 others")
}

func TestWhatASessionWroteStaysText(t *testing.T) {
	const markup = "<marquee>\x1b[2J"
	excerpt := &store.Excerpt{Before: markup, Part: markup + "x", After: markup}
	entry := call("1", "block", markup)
	reason := "`" + markup + "`"
	entry.Causes = []store.Cause{{Rule: markup, Reason: reason, Actions: []string{markup}, Excerpt: excerpt}}
	ran := call("2", "run", "")
	ran.Hosts = []string{markup}
	ran.Sandbox = markup
	secret := found("2", markup, 0, markup)
	secret.Source = markup
	entries := []store.Entry{entry, ran, secret}
	for i := range entries {
		e := &entries[i]
		for _, field := range []*string{&e.Session, &e.Project, &e.Agent, &e.Tool, &e.Summary, &e.Label} {
			*field = markup
		}
	}
	r := newReport(t)
	r.Narrowed = markup
	r.Work = func(string) ([]undo.Work, error) {
		return []undo.Work{{Session: markup, Files: []undo.Item{{Path: markup}}}}, nil
	}
	page := write(t, r, entries...)
	if strings.Contains(page, "<marquee") || strings.Contains(page, "\x1b") {
		t.Error("the page holds a session's markup or control characters")
	}
	wantIn(t, page, "&lt;marquee&gt;", "holds hidden characters")
}

func TestFilesThatCannotBeListedAreNotCalledUnchanged(t *testing.T) {
	r := newReport(t)
	r.Work = func(string) ([]undo.Work, error) { return nil, errors.New("the daemon is down") }
	entry := call("1", "run", "")
	entry.Project = "/project"
	wantIn(t, write(t, r, entry), "Not known: the daemon is down")
}

func TestAFullReportSaysThatItIsCut(t *testing.T) {
	const limit = 20_000
	r := newReport(t)
	for n := range limit {
		if !r.Add(call("c", "run", "")) {
			t.Fatalf("cut at entry %d", n+1)
		}
	}
	if r.Add(call("c", "run", "")) {
		t.Error("there is room past the limit")
	}
	wantIn(t, write(t, r), "Only the newest 20000 entries fit", "<b>20000</b> calls")
}
