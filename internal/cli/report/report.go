// Package report turns the journal into one HTML page that needs no network.
// Start with [New], give it entries newest first, and call [Report.Write].
// Whatever a session put into the journal stays text on the page.
package report

import (
	"slices"
	"time"

	"picket/internal/cli/why"
	"picket/internal/policy"
	"picket/internal/store"
	"picket/internal/undo"
)

// maxEntries keeps the page small enough for a browser.
const maxEntries = 20_000

// Report gathers entries.
type Report struct {
	Made     time.Time
	Journal  string // what came of verifying it
	Tampered bool
	Narrowed string // the flags that left entries out
	// Work, if set, says what the sessions of a project have changed.
	Work func(project string) ([]undo.Work, error)

	home      string
	explainer *why.Explainer
	entries   []store.Entry // the newest first
	cut       bool          // older entries did not fit
}

// New starts a report. user names the user's own policy.
func New(user policy.Where, now time.Time) *Report {
	return &Report{Made: now, home: user.Dirs.User, explainer: why.New(user)}
}

// Add takes the next older entry, and reports whether there is room for more.
func (r *Report) Add(entry store.Entry) bool {
	if entry.Outcome == "signed" || entry.Outcome == "forwarded" {
		return true // two for every model request, and nothing to see
	}
	r.cut = len(r.entries) == maxEntries
	if !r.cut {
		r.entries = append(r.entries, entry)
	}
	return !r.cut
}

// sessions returns the one that was active last first.
func (r *Report) sessions() []*session {
	type key struct{ id, project string }
	var all []*session
	known := map[key]*session{}
	lastProject := map[string]string{}
	for _, entry := range slices.Backward(r.entries) {
		if entry.Project != "" && entry.Session != "" {
			lastProject[entry.Session] = entry.Project
		}
		at := key{entry.Session, lastProject[entry.Session]} // the egress knows a session, but not its project
		if known[at] == nil {
			known[at] = newSession(at.id, at.project)
			all = append(all, known[at])
		}
		known[at].add(entry)
	}
	slices.Reverse(all)
	slices.SortStableFunc(all, func(a, b *session) int { return b.ended.Compare(a.ended) })
	// What a person did at the command line is seldom what the page was opened for.
	if i := slices.Index(all, known[key{}]); i >= 0 {
		all = append(slices.Delete(all, i, i+1), known[key{}])
	}
	return all
}

// addWork reads each project's checkpoints once.
func (r *Report) addWork(sessions []*session) {
	if r.Work == nil {
		return
	}
	byProject := map[string][]*session{}
	for _, s := range sessions {
		if s.project != "" {
			byProject[s.project] = append(byProject[s.project], s)
		}
	}
	for project, members := range byProject {
		works, err := r.Work(project)
		for _, s := range members {
			s.workUnknown = err
			if i := slices.IndexFunc(works, func(work undo.Work) bool { return work.Session == s.id }); i >= 0 {
				s.work = works[i]
			}
		}
	}
}
