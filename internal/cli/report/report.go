// Package report turns the journal into one HTML page that needs no network.
// Start with [New], give it entries newest first, and call [Report.Write].
// Whatever a session put into the journal stays text on the page.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"picket/internal/base/display"
	"picket/internal/policy"
	"picket/internal/store"
)

// maxRows keeps the page small enough for a browser. It covers the newest entries.
const maxRows = 20_000

// Report gathers entries.
type Report struct {
	Made     time.Time
	Journal  string // what came of verifying it
	Tampered bool
	Cut      bool // older entries did not fit
	Counts
	Sessions []*Session // the latest first
	Rules    []*Interruption

	policy   *policy.Policy
	rows     int
	sessions map[string]*Session
	rules    map[store.RuleRef]*Interruption
	answered map[string]bool
}

// Counts are of calls, but for Redacted, which is of findings.
type Counts struct{ Calls, Asked, Stopped, Redacted int }

// Session is one conversation's timeline.
type Session struct {
	ID, Agent, Project string
	Label              string // Picket's own, as it stood last; empty if it never fell
	Counts
	Rows []Row // oldest first, once written
}

// Row is one thing that happened. A question and its answer are one.
type Row struct {
	Time                time.Time
	Kind                string // allowed, asked, stopped, redacted, label or other
	Asked               bool
	Tool, Text, Outcome string
	Args, Sandbox       string
	Rules               []string
	Label               string // the session's, from this row on
}

// New starts a report. current tells which rules are built in.
func New(current *policy.Policy, now time.Time) *Report {
	return &Report{
		Made: now, policy: current,
		sessions: map[string]*Session{}, rules: map[store.RuleRef]*Interruption{}, answered: map[string]bool{},
	}
}

// Add takes the next older entry, and reports whether there is room for more.
func (r *Report) Add(entry store.Entry) bool {
	r.Cut = r.rows == maxRows
	if r.Cut {
		return false
	}
	row, counts, shown := r.describe(entry)
	if !shown {
		return true
	}
	session := r.sessions[entry.Session]
	if session == nil {
		session = &Session{ID: display.Line(entry.Session)}
		r.sessions[entry.Session] = session
		r.Sessions = append(r.Sessions, session)
	}
	session.Agent = cmp.Or(session.Agent, display.Line(entry.Agent))
	session.Project = cmp.Or(session.Project, display.Line(entry.Project))
	session.Label = cmp.Or(session.Label, row.Label)
	session.Rows = append(session.Rows, row)
	session.add(counts)
	r.add(counts)
	r.rows++
	if counts.Asked+counts.Stopped > 0 {
		r.countInterruption(entry, counts)
	}
	return true
}

func (c *Counts) add(more Counts) {
	c.Calls += more.Calls
	c.Asked += more.Asked
	c.Stopped += more.Stopped
	c.Redacted += more.Redacted
}

func (r *Report) describe(entry store.Entry) (row Row, counts Counts, shown bool) {
	row = Row{
		Time:    entry.Time.Local(),
		Kind:    "other",
		Tool:    display.Line(entry.Tool),
		Text:    display.Line(entry.Summary),
		Args:    display.Line(string(entry.Args)),
		Sandbox: display.Line(entry.Sandbox),
		Label:   display.Line(entry.Label),
	}
	for _, ref := range entry.Rules {
		row.Rules = append(row.Rules, display.Line(ref.ID))
	}
	switch {
	case entry.Kind == store.KindAnswer && entry.Outcome != "block":
		// The call counts when the agent makes it again.
		row.Outcome = "approved, for the agent to try again"
		r.answered[callOf(entry)] = true
	case entry.Kind == store.KindCall, entry.Kind == store.KindAnswer:
		return r.describeCall(entry, row)
	case entry.Kind == store.KindAdmission:
		row.Kind = "redacted"
		counts.Redacted = len(entry.Findings)
		for _, finding := range entry.Findings {
			row.Rules = append(row.Rules, display.Line(cmp.Or(finding.Placeholder, finding.Detector)))
		}
	case entry.Kind == store.KindLabel:
		row.Kind = "label"
	case entry.Outcome == "refused", entry.Outcome == "block":
		row.Kind = "stopped"
	case entry.Outcome == "signed", entry.Outcome == "forwarded":
		return row, counts, false // two for every model request, and nothing to see
	}
	return row, counts, true
}

func callOf(entry store.Entry) string {
	return fmt.Sprint(entry.Session, "\x00", entry.Call, "\x00", entry.Digest)
}

func (r *Report) describeCall(entry store.Entry, row Row) (_ Row, counts Counts, shown bool) {
	call := callOf(entry)
	if entry.Outcome == "ask" && r.answered[call] {
		delete(r.answered, call)
		return row, counts, false
	}
	counts.Calls = 1
	row.Kind = "allowed"
	row.Text = cmp.Or(row.Text, display.Clip(row.Args, 200, 1))
	row.Outcome, row.Asked = outcomeOf(entry)
	if row.Asked {
		row.Kind = "asked"
		counts.Asked = 1
		r.answered[call] = entry.Outcome != "ask"
	}
	if entry.Outcome == "block" {
		row.Kind = "stopped"
		counts.Stopped = 1
	}
	if row.Kind == "allowed" {
		row.Rules = slices.DeleteFunc(row.Rules, func(id string) bool { return strings.HasPrefix(id, "default.") })
	}
	return row, counts, true
}

// outcomeOf says how an ask was settled, and whether a person was interrupted for it.
func outcomeOf(entry store.Entry) (words string, asked bool) {
	switch entry.By {
	case "":
		if entry.Outcome == "ask" {
			return "no answer on record", true
		}
		return "", false
	case "approval":
		return "covered by an earlier approval", false
	case "trusted-parent":
		return "under a trusted parent", false
	case "no-dialog":
		return "nobody could be asked", false
	case "refused-before":
		return "declined earlier", false
	case "too-many-dialogs":
		return "its command had asked too often", false
	case "changed":
		return "its arguments changed", false
	case "once", "always":
		return "approved " + entry.By, true
	case "session":
		return "approved for the session", true
	case "no":
		return "declined", true
	}
	return display.Line(entry.By), true
}
