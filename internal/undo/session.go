package undo

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/confine/gitrepo"
	"picket/internal/policy"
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
	users   int                  // under the shelf's lock
	turn    atomic.Int64         // rises when calls are abandoned
	ending  atomic.Pointer[task] // the latest call's end

	work *ownWork // under the project's lock; nil until it is needed

	mu       sync.Mutex
	late     *task           // a checkpoint that a call did not wait for
	begun    map[string]bool // the ids of the calls whose end is awaited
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
		session = &Session{project: p, member: member, git: gitrepo.SystemGit(member.Env), begun: map[string]bool{}}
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
	if t != nil && t.isDone() && time.Since(t.ended) > lateCheckpointLife {
		return nil
	}
	return t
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
