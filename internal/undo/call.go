package undo

import (
	"errors"
	"slices"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/undo/vault"
)

// Target is a path that a call visibly changes.
type Target struct {
	Path    string // absolute, with no link among its folders
	Deletes bool
}

// Call is one that may change files.
type Call struct {
	ID      string
	Summary string // without secrets
	Targets []Target
	// OnlyTargets says that it changes nothing else, as an agent's own tools for files do.
	OnlyTargets bool
	// Edits says that it changes only those parts of a file that it names.
	Edits bool
	// Replaces lists the files that it writes whole all the same.
	Replaces []string
}

type call struct {
	Call
	session *Session
	turn    int64
	step    vault.Step
	held    map[string]vault.Entry // see hold.go
}

// names reports whether a call that changes only its targets changes this path, or makes it as a folder for one.
func (c *call) names(path string) bool {
	return c.OnlyTargets && slices.ContainsFunc(c.Targets, func(t Target) bool { return home.Within(t.Path, path) })
}

// Begin notes that a call runs from now on. It must follow a [Session.Checkpoint].
func (s *Session) Begin(begun Call) error {
	p := s.project
	c := &call{Call: begun, session: s, turn: s.turn.Load()}
	c.step = vault.Step{
		Cause: vault.ByCall, Time: p.shelf.config.Now(),
		Agent: s.member.Agent, Session: s.member.ID, Call: begun.ID, Summary: begun.Summary,
	}
	s.mu.Lock()
	if len(s.begun) >= 4*maxCalls { // a client that reports no end
		clear(s.begun)
	}
	s.begun[begun.ID] = true
	s.mu.Unlock()
	begunAtOnce := p.ifCurrent(func() bool {
		if len(p.uncovered(c.Targets)) > 0 {
			return false
		}
		p.addCall(c)
		return true
	})
	if begunAtOnce {
		return nil
	}
	err := p.start(func() error { return p.begin(c) }).wait(p.shelf.config.Patience)
	if errors.Is(err, ErrBusy) {
		return hint.Errorf("%w", err).With("make the call again")
	}
	return err
}

func (p *Project) begin(c *call) error {
	if p.isWatched() {
		if err := p.checkpoint(p.newLogger(nil)); err != nil {
			return err
		}
	}
	if err := p.hold(c); err != nil {
		return err
	}
	p.addCall(c)
	return nil
}

const maxCalls = 256

// addCall forgets the oldest, if a client never reports any end.
func (p *Project) addCall(c *call) {
	p.calls = append(p.calls, c)
	if len(p.calls) > maxCalls {
		p.calls = slices.Delete(p.calls, 0, 1)
	}
}

func (s *Session) findCall(id string) *call {
	for _, c := range slices.Backward(s.project.calls) {
		if c.session == s && c.ID == id {
			return c
		}
	}
	return nil
}

func (p *Project) dropCall(c *call) {
	p.calls = slices.DeleteFunc(p.calls, func(other *call) bool { return other == c })
}

// End logs what a call has changed. If that is slow, it goes on in the background. If it
// fails, the next checkpoint finds the changes, and counts them as made between calls.
func (s *Session) End(id string) {
	s.mu.Lock()
	wasBegun := s.begun[id]
	delete(s.begun, id)
	s.mu.Unlock()
	if !wasBegun { // a read must not wait for the first checkpoint
		return
	}
	p := s.project
	changedNothing := p.ifCurrent(func() bool {
		c := s.findCall(id)
		if c != nil && (c.step.ID != 0 || c.held != nil) {
			return false
		}
		p.dropCall(c)
		return true
	})
	if changedNothing {
		return
	}
	t := p.start(func() error { return s.end(id) })
	// Calls that end together wait only once, or the agent would take the daemon for stalled.
	if earlier := s.ending.Swap(t); earlier == nil || earlier.isDone() {
		_ = t.wait(p.shelf.config.Patience)
	}
}

func (s *Session) end(id string) error {
	p := s.project
	c := s.findCall(id)
	if c == nil {
		return nil
	}
	defer p.dropCall(c)
	log := p.newLogger(c)
	if err := p.checkpoint(log); err != nil {
		return err
	}
	if err := p.compareHeld(c, log); err != nil || c.step.ID == 0 {
		return err
	}
	c.step.Ended = true
	if err := p.vault.PutStep(&c.step); err != nil {
		return err
	}
	if err := p.vault.Commit(); err != nil {
		return err
	}
	return s.noticeLosses(c)
}

// Abandon gives up on the calls that have not reported their end. What they may have
// changed stays in the log, but is taken back only by its id.
func (s *Session) Abandon() {
	p := s.project
	isOwn := func(c *call) bool { return c.session == s }
	if p.mu.TryLock() {
		hasCalls := slices.ContainsFunc(p.calls, isOwn)
		p.mu.Unlock()
		if !hasCalls {
			return
		}
	}
	turn := s.turn.Add(1)
	p.start(func() (err error) {
		isAbandoned := func(c *call) bool { return isOwn(c) && c.turn < turn }
		if slices.ContainsFunc(p.calls, isAbandoned) {
			err = p.checkpoint(p.newLogger(nil))
		}
		p.calls = slices.DeleteFunc(p.calls, isAbandoned)
		return err
	})
}
