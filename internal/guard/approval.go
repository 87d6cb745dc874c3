package guard

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"picket/internal/display"
	"picket/internal/store"
)

// Approval lets further calls run without asking.
type Approval struct {
	Scope   string    `json:"scope"`
	Covers  string    `json:"covers"` // the scope in words
	Granted time.Time `json:"granted"`
	Expires time.Time `json:"expires,omitzero"` // zero for the rest of the session
}

// scope is what an approval covers: one tool under one set of asking rules.
func (j *judgement) scope() string {
	var parts []string
	for _, match := range j.ruling.Matches {
		parts = append(parts, match.Rule.Digest)
	}
	slices.Sort(parts)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", j.Tool.Name, slices.Compact(parts))))
}

// covers puts [judgement.scope] into words.
func (j *judgement) covers() string {
	var ids []string
	for _, match := range j.ruling.Matches {
		ids = append(ids, match.Rule.ID)
	}
	return display.Line(fmt.Sprintf("every %s call stopped only by %s, whatever its arguments", j.Tool.Name, strings.Join(slices.Compact(ids), " and ")))
}

// window is the shortest of the asking rules', so none if any has none.
func (j *judgement) window() time.Duration {
	window := j.ruling.Matches[0].Rule.Window
	for _, match := range j.ruling.Matches {
		window = min(window, match.Rule.Window)
	}
	return window
}

// approval returns what a choice grants, and whether that outlasts the call.
func (j *judgement) approval(choice Choice, now time.Time) (granted Approval, lasts bool) {
	granted = Approval{Scope: j.scope(), Covers: j.covers(), Granted: now}
	if choice == ForSession {
		return granted, true
	}
	granted.Expires = now.Add(j.window())
	return granted, j.window() > 0
}

func approvalsKey(session string) string { return "approvals/" + session }

// approvals returns the live ones. A clock set back before the start of a window
// closes it, and does not lengthen it.
func (s *Session) approvals() ([]Approval, error) {
	var held []Approval
	_, err := s.guard.Store.State(approvalsKey(s.id), &held)
	now := s.guard.Now()
	return slices.DeleteFunc(held, func(a Approval) bool {
		return !a.Expires.IsZero() && (!now.Before(a.Expires) || now.Before(a.Granted))
	}), err
}

func (s *Session) keep(approvals []Approval) store.State {
	return store.State{Key: approvalsKey(s.id), Value: approvals, Expires: s.guard.Now().Add(sessionLife)}
}

// Revoke drops the session's approvals and returns how many were live.
func (s *Session) Revoke() (int, error) {
	defer s.guard.lock(s.id)()
	held, err := s.approvals()
	if err != nil {
		return 0, err
	}
	return len(held), s.record(store.Change{
		Entries: []store.Entry{{Kind: "revoke", Summary: "revoked " + display.Count(len(held), "approval")}},
		States:  []store.State{{Key: approvalsKey(s.id)}},
		Sync:    true,
	})
}
