package undo

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
	"picket/internal/policy"
	"picket/internal/undo/vault"
)

// Member describes a session to [Shelf.Join].
type Member struct {
	Root  string // the project's folder, with no link in its path
	ID    string // a session and its subagents share one
	Agent string
	Env   map[string]string // for git
}

// Session is an agent's session in a project.
type Session struct {
	project *Project
	member  Member
	git     gitrepo.Git
	users   int          // under the shelf's lock
	turn    atomic.Int64 // rises when calls are abandoned

	work *ownWork // under the project's lock; nil until it is needed

	mu       sync.Mutex
	late     *task // a checkpoint that a call did not wait for
	notices  []string
	toldGaps bool
}

// Join must be followed by [Session.Leave].
func (s *Shelf) Join(member Member, settings policy.Undo) (*Session, error) {
	p, err := s.acquire(member.Root, settings)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	session := p.sessions[member.ID]
	if session == nil {
		session = &Session{project: p, member: member, git: gitrepo.SystemGit(member.Env)}
		p.sessions[member.ID] = session
	}
	session.users++
	return session, nil
}

// Leave ends one use of the session.
func (s *Session) Leave() {
	p := s.project
	p.shelf.mu.Lock()
	s.users--
	isLast := s.users == 0
	if isLast {
		delete(p.sessions, s.member.ID)
	}
	p.shelf.mu.Unlock()
	if isLast {
		s.Abandon()
	}
	p.Release()
}

// Configure takes the settings as they stand now.
func (s *Session) Configure(settings policy.Undo) {
	if !s.project.wanted.Load().Equal(settings) {
		s.project.wanted.Store(new(settings))
	}
}

// Start begins the first checkpoint, and does not wait for it.
func (s *Session) Start() {
	p := s.project
	p.start(func() error {
		p.watching.complete = false // a new session takes nothing on trust
		return p.checkpoint(p.newLogger(nil))
	})
}

// Progress is how many files the running checkpoint has seen.
func (s *Session) Progress() int64 { return s.project.progress.Load() }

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

const (
	// A checkpoint that has ended this long ago no longer stands for the present.
	lateCheckpointLife = 15 * time.Second
	// One that takes longer than this counts as failed, though it goes on.
	longestCheckpoint = 3 * time.Minute
)

// Checkpoint saves the project as it is. After [ErrBusy], the next attempt waits for the same
// checkpoint, or a project that is slow to read would never be ready.
func (s *Session) Checkpoint(targets []Target, patience time.Duration) error {
	p := s.project
	t := s.takeLate()
	if t == nil && len(targets) == 0 && p.ifCurrent(func() bool { return true }) {
		return nil
	}
	if t == nil {
		t = p.start(func() error {
			p.suspect(targets)
			return p.checkpoint(p.newLogger(nil))
		})
	}
	err := t.wait(patience)
	if !errors.Is(err, ErrBusy) {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.late = t
	if time.Since(t.started) > longestCheckpoint {
		return hint.Errorf("the checkpoint has taken more than %s", display.Duration(longestCheckpoint)).
			With("leave slow folders out, with `skip` under [undo] in your policy")
	}
	return err
}

func (s *Session) takeLate() *task {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.late
	s.late = nil
	if t == nil {
		return nil
	}
	select {
	case <-t.done:
		if time.Since(t.ended) > lateCheckpointLife {
			return nil
		}
	default:
	}
	return t
}

// patience is for what follows a checkpoint, and so has little left to do.
const patience = 3 * time.Second

// Begin notes that a call runs from now on. It must follow a [Session.Checkpoint].
func (s *Session) Begin(begun Call) error {
	p := s.project
	c := &call{Call: begun, session: s, turn: s.turn.Load()}
	c.step = vault.Step{
		Cause: vault.ByCall, Time: p.shelf.config.Now(),
		Agent: s.member.Agent, Session: s.member.ID, Summary: begun.Summary,
	}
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
	err := p.start(func() error { return p.begin(c) }).wait(patience)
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

// addCall forgets the oldest, if a client never reports any end.
func (p *Project) addCall(c *call) {
	const maxCalls = 256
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
	p := s.project
	changedNothing := p.ifCurrent(func() bool {
		c := s.findCall(id)
		if c != nil && (c.step.ID != 0 || c.held != nil) {
			return false
		}
		p.dropCall(c)
		return true
	})
	if !changedNothing {
		_ = p.start(func() error { return s.end(id) }).wait(patience / 2)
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

// Notices returns what the person has not yet been told.
func (s *Session) Notices() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	notices := s.notices
	s.notices = nil
	if gaps := s.project.report.Load().gaps; gaps != "" && !s.toldGaps {
		s.toldGaps = true
		notices = append(notices, "`picket undo` cannot bring back "+gaps+".")
	}
	return notices
}
