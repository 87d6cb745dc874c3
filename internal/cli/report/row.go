package report

import (
	"cmp"
	"strings"
	"time"

	"picket/internal/cli/why"
	"picket/internal/store"
)

// The kinds of row.
const (
	allowed  = "allowed"
	asked    = "asked"
	stopped  = "stopped"
	redacted = "redacted"
	lowered  = "label"
	note     = "note"
)

// A row is one thing that happened. A question and its answer are one.
type row struct {
	entry    store.Entry // the latest about it
	stop     store.Entry // the latest that says why it was stopped or asked about
	time     time.Time
	fate     why.Fate
	tries    int    // how often the model made the call while it was held
	approved bool   // with `picket approve`, and not yet run
	secrets  int    // that no earlier row has counted
	under    []*row // what came of a call
}

func newRow(entry store.Entry) *row {
	added := &row{entry: entry, stop: entry, time: entry.Time, fate: why.FateOf(entry), tries: 1}
	if added.fate.Open {
		added.fate.Stopped = true // until an answer says otherwise; an agent's own dialog reports no refusal
	}
	return added
}

// isCall is false for the connections and hand-offs of a command that is running.
func (r *row) isCall() bool { return r.entry.Kind == store.KindCall && !why.IsMidCommand(r.entry) }

func (r *row) interrupted() bool { return r.fate.Asked || r.fate.Stopped }

func (r *row) isHeld() bool { return r.entry.Held && r.fate.Open }

// isSettledBy reports whether a later entry of the same call answers the row's question, or withdraws its run.
func (r *row) isSettledBy(later store.Entry) bool {
	return r.fate.Open && !r.entry.Held || later.By == "obligation"
}

func (r *row) settle(later store.Entry) {
	wasAsked := r.fate.Asked
	r.entry = later
	r.fate = newRow(later).fate
	if r.interrupted() {
		r.stop = later
	}
	r.fate.Asked = r.fate.Asked || wasAsked
	r.fate.Words = cmp.Or(r.fate.Words, "it ran after your answer")
	r.approved = false
}

func (r *row) kind() string {
	switch {
	case r.fate.Stopped:
		return stopped
	case r.fate.Asked:
		return asked
	case r.entry.Kind == store.KindCall:
		return allowed
	case r.entry.Kind == store.KindAdmission:
		return redacted
	case r.entry.Kind == store.KindLabel:
		return lowered
	}
	return note
}

// filters lists those that show the row.
func (r *row) filters() string {
	names := []string{r.kind()}
	if r.fate.Asked && r.fate.Stopped {
		names = append(names, asked)
	}
	if len(r.entry.Findings) > 0 {
		names = append(names, "secrets")
	}
	return strings.Join(names, " ")
}
