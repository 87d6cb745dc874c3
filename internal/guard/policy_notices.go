package guard

import (
	"sync"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/guard/state"
	"picket/internal/policy"
	"picket/internal/store"
)

// heard is how far a session's person has been told of the policy's changes.
type heard struct {
	sync.Mutex
	changes map[string]int // by path
	faults  string         // the latest [policyView.breakage]
}

// currentPolicy is for deciding: a policy takes effect only once it is on record.
func (s *Session) currentPolicy() (*policyView, error) { return s.guard.follow(&s.follower) }

// followPolicy starts the session at the last change of which anybody has heard.
func (s *Session) followPolicy() error {
	s.follower.current = s.policy.Current
	view, err := s.currentPolicy()
	if err != nil {
		return err
	}
	s.heard.changes = view.told
	return nil
}

// PolicyNotices returns what edits have taken away since the last call, for an agent to show.
// If no session is open at an edit, the next one tells of it.
func (s *Session) PolicyNotices() (notices []string) {
	view, err := s.currentPolicy()
	if err != nil || s.parent != "" { // the next call reports the failure; a subagent has no person
		return nil
	}
	s.heard.Lock()
	defer s.heard.Unlock()
	for _, file := range view.Files {
		before := s.heard.changes[file.Path]
		for _, lost := range view.losses[file.Path] {
			if lost.Change > before {
				notices = append(notices, lost.Text)
				s.heard.changes[file.Path] = lost.Change
			}
		}
		if latest := s.heard.changes[file.Path]; latest > before {
			_ = s.guard.markTold(file.Path, latest) // at worst, the next session tells of it again
		}
	}
	return notices
}

func (g *Guard) markTold(path string, change int) error {
	g.noting.Lock()
	defer g.noting.Unlock()
	history, _, err := state.PolicyFiles.Get(g.Store, path)
	if err != nil || history.Told >= change {
		return err
	}
	history.Told = change
	return g.Record(store.Change{States: []store.State{state.PolicyFiles.Put(path, history, g.Now())}})
}

// NewPolicyFaults describes the files that do not load, once for each edit that leaves
// them so. It is for an agent that cannot remember what it has shown.
func (s *Session) NewPolicyFaults() (faults []string) {
	view, err := s.currentPolicy()
	if err != nil {
		return nil // the next call reports it
	}
	s.heard.Lock()
	defer s.heard.Unlock()
	if s.heard.faults == view.breakage {
		return nil
	}
	s.heard.faults = view.breakage
	for _, file := range view.Files {
		if file.FailsToLoad() {
			faults = append(faults, DescribeFault(file))
		}
	}
	return faults
}

// DescribeFault tells a person where a file does not load, and what holds meanwhile.
func DescribeFault(file policy.File) string {
	text := display.Line(file.Problem) + ". Every call asks until it is mended"
	if file.State == policy.Stale {
		return text + ", and its last good version stays in force."
	}
	return text + "."
}

// Halted returns why no model request may be sent, or nil. Without the user's file,
// nobody knows which detectors a request must pass, or which way it must take.
func (s *Session) Halted() error { return halted(s.policy.Current()) }

func halted(current *policy.Policy) error {
	file := current.UserFile()
	if file.State != policy.Broken {
		return nil
	}
	return hint.Errorf("%s. Your policy has no earlier good version, so no model request is sent until you mend it",
		display.Line(file.Problem))
}
