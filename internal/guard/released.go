package guard

import (
	"slices"
	"sync"

	"picket/internal/confine/place"
)

// An agent's hook has a command judged, and its shell prefix then runs it. The prefix is told
// no call id, so the decision waits here under the command's text. It is kept in memory only:
// a command that finds none is judged afresh.

const maxReleased = 256

// Released is the decision on a command that may now start.
type Released struct {
	Call     string
	Decision Decision

	session string
	command string
	isDone  bool // the agent has started it, in the background
}

type releasedCommands struct {
	sync.Mutex
	waiting []Released // the latest last
}

// Confine says that the session's commands belong in the sandbox, and what keeps them out of it, if anything does.
func (s *Session) Confine(obstacle string) {
	s.SetShell(place.Shell{Confines: true, Obstacle: obstacle})
}

// Release keeps the decision on a command that may run, at once or after a yes in the agent's own dialog.
func (s *Session) Release(callID, command string, decision Decision) {
	if decision.Outcome != Run && decision.Outcome != Ask {
		return
	}
	kept := Decision{Outcome: decision.Outcome, Confinement: decision.Confinement, Approved: decision.Approved}
	r := &s.guard.released
	r.Lock()
	defer r.Unlock()
	r.waiting = append(r.waiting, Released{Call: callID, Decision: kept, session: s.id, command: command})
	r.waiting = slices.Delete(r.waiting, 0, max(0, len(r.waiting)-maxReleased))
}

// Claim takes the decision on a command that is starting. If that asked, the person has said yes,
// which is recorded now, since the command's connections must meet the label that it lowers.
func (s *Session) Claim(command string) (claimed Released, found bool, err error) {
	claimed, found = s.guard.released.take(s.id, command)
	if found && claimed.Decision.Outcome == Ask {
		claimed.Decision.Outcome = Run
		err = s.recordDelegatedYes(claimed.Call)
	}
	return claimed, found, err
}

func (r *releasedCommands) take(session, command string) (Released, bool) {
	r.Lock()
	defer r.Unlock()
	for i, released := range slices.Backward(r.waiting) {
		if released.session == session && released.command == command {
			r.waiting = slices.Delete(r.waiting, i, i+1)
			return released, true
		}
	}
	return Released{}, false
}

// KeepReleased notes that a call has ended although its command may only now be starting.
func (s *Session) KeepReleased(callID string) {
	r := &s.guard.released
	r.Lock()
	defer r.Unlock()
	for i := range r.waiting {
		if r.waiting[i].session == s.id && r.waiting[i].Call == callID {
			r.waiting[i].isDone = true
		}
	}
}

// DropReleased forgets the chosen decisions, so that no other command with the same text runs on them.
func (s *Session) DropReleased(chosen func(Released) bool) {
	r := &s.guard.released
	r.Lock()
	defer r.Unlock()
	r.waiting = slices.DeleteFunc(r.waiting, func(released Released) bool {
		return released.session == s.id && !released.isDone && chosen(released)
	})
}
