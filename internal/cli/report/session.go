package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"picket/internal/cli/why"
	"picket/internal/store"
	"picket/internal/undo"
)

// A session is one conversation in one project. Without an id, it gathers what belongs to none.
type session struct {
	id, project, agent string
	began, ended       time.Time
	label              string // as it stood last; empty if it never fell
	isSubagent         bool
	work               undo.Work
	workUnknown        error

	rows      []*row          // those that stand under no other, the oldest first
	byCall    map[string]*row // by the agent's id for the call
	byRequest map[string]*row // by [why.CallOf]
	lastTry   map[string]*row // by the digest of the arguments
	written   map[store.Finding]bool
}

func newSession(id, project string) *session {
	return &session{
		id:        id,
		project:   project,
		byCall:    map[string]*row{},
		byRequest: map[string]*row{},
		lastTry:   map[string]*row{},
		written:   map[store.Finding]bool{},
	}
}

// add takes the next newer entry.
func (s *session) add(entry store.Entry) {
	if s.began.IsZero() {
		s.began = entry.Time
	}
	s.ended = entry.Time
	s.agent = cmp.Or(s.agent, entry.Agent)
	s.label = cmp.Or(entry.Label, s.label)
	if entry.Kind == store.KindSession && strings.Contains(entry.Summary, " as a subagent of ") {
		s.isSubagent = true
	}
	switch entry.Kind {
	case store.KindCall:
		s.addCall(entry)
	case store.KindAnswer:
		s.addAnswer(entry)
	case store.KindAdmission:
		s.addFindings(entry)
	default:
		added := newRow(entry)
		added.secrets = s.countWritten(entry)
		s.place(added)
	}
}

// place puts what came of a call under that call, since parallel calls end in any order.
func (s *session) place(added *row) {
	parent := s.byCall[added.entry.Call]
	if parent != nil && !added.isCall() {
		parent.under = append(parent.under, added)
		return
	}
	s.rows = append(s.rows, added)
	if added.isCall() && added.entry.Call != "" {
		s.byCall[added.entry.Call] = added
	}
}

func (s *session) addCall(entry store.Entry) {
	asked := s.byRequest[why.CallOf(entry)]
	if asked != nil && asked.isSettledBy(entry) {
		asked.settle(entry)
		return
	}
	tried := s.lastTry[entry.Digest]
	if tried != nil && tried.isHeld() && entry.Held {
		tried.tries++
		s.byRequest[why.CallOf(entry)] = tried
		return
	}
	added := newRow(entry)
	added.secrets = s.countWritten(entry)
	isAnswered := added.fate.Asked && !added.fate.Open
	if tried != nil && tried.approved && isAnswered {
		// The question counts where the call was held.
		added.fate = why.Fate{Words: "it ran on your earlier answer to `picket approve`"}
		tried.approved = false
	}
	s.byRequest[why.CallOf(entry)] = added
	s.lastTry[entry.Digest] = added
	s.place(added)
}

// addAnswer takes what a person told `picket approve`. Even after a yes, the call that was held never ran.
func (s *session) addAnswer(entry store.Entry) {
	held := s.byRequest[why.CallOf(entry)]
	if held == nil {
		s.place(newRow(entry))
		return
	}
	answer := why.FateOf(entry)
	held.approved = !answer.Stopped
	held.fate = why.Fate{Words: answer.Words, Asked: true, Stopped: held.fate.Stopped, Open: held.fate.Asked}
}

// all lists the rows as the page shows them.
func (s *session) all() (rows []*row) {
	for _, top := range s.rows {
		rows = append(rows, top)
		rows = append(rows, top.under...)
	}
	return rows
}

// hosts tells those to which the sandbox saw a connection from those that a call only named before it ran.
func (s *session) hosts() (seen, named []string) {
	for _, r := range s.all() {
		switch {
		case r.entry.Outcome != "run":
		case why.IsConnection(r.entry):
			seen = append(seen, r.entry.Hosts...)
		default:
			named = append(named, r.entry.Hosts...)
		}
	}
	slices.Sort(seen)
	slices.Sort(named)
	seen = slices.Compact(seen)
	named = slices.DeleteFunc(slices.Compact(named), func(host string) bool { return slices.Contains(seen, host) })
	return seen, named
}

// counts are of rows, but for secrets.
type counts struct{ calls, asked, stopped, secrets int }

func (c *counts) add(rows ...*row) {
	for _, r := range rows {
		if r.isCall() {
			c.calls++
		}
		if r.fate.Asked {
			c.asked++
		}
		if r.fate.Stopped {
			c.stopped++
		}
		c.secrets += r.secrets
	}
}
