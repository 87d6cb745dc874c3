package guard

import (
	"errors"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/profile"
	"picket/internal/core/rule"
	"picket/internal/policy"
	"picket/internal/store"
)

// Opening describes a session. Opening it again, after a restart of either
// side, carries on where it was.
type Opening struct {
	Agent   string            `json:"agent"`
	Session string            `json:"session"`
	Parent  string            `json:"parent,omitempty"` // the session that started this one as a subagent
	ForkOf  string            `json:"forkOf,omitempty"` // the session whose history this one began with
	Cwd     string            `json:"cwd"`
	PiAgent string            `json:"piAgent,omitempty"` // Pi's agent folder
	Env     map[string]string `json:"env,omitempty"`     // held in memory only
	Appa    *AppaOpening      `json:"appa,omitzero"`     // nil if no appa.toml can apply
	Packs   []policy.Pack     `json:"packs,omitempty"`
	Shell   Shell             `json:"shell,omitzero"`
	Written map[string]string `json:"written,omitempty"` // the latest [Admission.Written]
}

// Session is one conversation, as one connection sees it.
type Session struct {
	guard   *Guard
	agent   string
	id      string
	parent  string
	cwd     string
	project string
	env     map[string]string

	policy    *policy.Watcher
	follower  policyFollower
	heard     heard
	evaluate  policy.Evaluator
	inherited legacy
	packs     atomic.Pointer[packs]
	known     *policy.Known
	memory    memory
	shell     atomic.Pointer[Shell]
	backend   profile.Support // under the lock of the guard's probes
}

// legacy is what a subagent takes from its parent. It is stored, since a
// background subagent can outlive both its parent and the daemon.
type legacy struct {
	PiAgent string      `json:"piAgent"`
	Cwd     string      `json:"cwd"`
	Project string      `json:"project"`
	Packs   []ownedPack `json:"packs,omitempty"`

	Ancestors []string    `json:"ancestors,omitempty"` // the root first
	Appa      *appaLaunch `json:"appa,omitzero"`
}

type ownedPack struct {
	policy.Pack `json:",inline"`
	Owner       string `json:"owner"` // the session whose agent holds its functions
}

type packs struct {
	list []ownedPack
	sets []*rule.Set
}

// sessionLife is how long an unused session's approvals and legacy are kept.
// Losing them can only tighten: a subagent without its legacy is refused.
const sessionLife = 90 * 24 * time.Hour

const maxIDLength = 256

func legacyKey(session string) string { return "legacy/" + session }

// Open starts or resumes a session. evaluate may be nil if it has no packs.
func (g *Guard) Open(opening Opening, evaluate policy.Evaluator) (*Session, error) {
	if opening.Session == "" || len(opening.Session) > maxIDLength || len(opening.Agent) > maxIDLength {
		return nil, hint.Errorf("the session has no id, or too long a one").With("send an id of 1 to %d bytes", maxIDLength)
	}
	if !filepath.IsAbs(opening.Cwd) {
		return nil, hint.Errorf("the working folder %q is not an absolute path", opening.Cwd).With("send the full path")
	}
	s := &Session{
		guard: g, agent: opening.Agent, id: opening.Session, parent: opening.Parent,
		cwd: opening.Cwd, project: home.Project(opening.Cwd), env: opening.Env, evaluate: evaluate,
	}
	s.SetShell(opening.Shell)
	s.known = policy.WatchKnown(s.project, s.cwd, s.env)
	s.memory.written = map[string]string{}
	maps.Copy(s.memory.written, opening.Written)
	s.inherited = legacy{PiAgent: opening.PiAgent, Cwd: s.cwd, Project: s.project, Appa: s.launchAppa(opening.Appa)}
	if s.parent != "" {
		s.inherited = legacy{}
		found, err := g.Store.State(legacyKey(s.parent), &s.inherited)
		if err != nil {
			return nil, err
		}
		if !found {
			return nil, hint.Errorf("the policy of the parent session %s is not on record", s.parent).With("start the subagent again from a guarded session")
		}
		s.inherited.Ancestors = append(s.inherited.Ancestors, s.parent)
	}
	where := policy.Where{PiAgent: s.inherited.PiAgent, Cwd: s.inherited.Cwd, Project: s.inherited.Project}
	if s.project != where.Project {
		where.Guest = s.project
	}
	s.policy = g.watch(where)
	if err := s.followPolicy(); err != nil {
		return nil, err
	}
	if err := errors.Join(s.inheritLabel(opening.ForkOf), s.forkFamily(opening.ForkOf)); err != nil {
		return nil, err
	}

	opened := store.Entry{Kind: "session", Summary: "opened in " + s.cwd}
	if s.parent != "" {
		opened.Summary += " as a subagent of " + s.parent
	}
	if err := s.setPacks(opening.Packs, opened); err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.live[s.id] = append(g.live[s.id], s)
	return s, nil
}

// Live returns the session as its latest connection sees it, or nil.
func (g *Guard) Live(id string) *Session {
	g.mu.Lock()
	defer g.mu.Unlock()
	if open := g.live[id]; len(open) > 0 {
		return open[len(open)-1]
	}
	return nil
}

// Close frees what the session holds in memory. Its stored state stays.
func (s *Session) Close() {
	s.guard.mu.Lock()
	defer s.guard.mu.Unlock()
	s.guard.live[s.id] = slices.DeleteFunc(s.guard.live[s.id], func(open *Session) bool { return open == s })
	if len(s.guard.live[s.id]) == 0 {
		delete(s.guard.live, s.id)
	}
}

// SetPacks replaces the packs that the session's own agent registered.
func (s *Session) SetPacks(own []policy.Pack) error { return s.setPacks(own) }

func (s *Session) setPacks(own []policy.Pack, entries ...store.Entry) error {
	next := &packs{}
	for _, pack := range s.inherited.Packs {
		loadedHereToo := func(p policy.Pack) bool {
			return p.ID == pack.ID && p.Profile == pack.Profile && reflect.DeepEqual(p.Rules, pack.Rules)
		}
		if !slices.ContainsFunc(own, loadedHereToo) {
			next.list = append(next.list, pack)
		}
	}
	for _, pack := range own {
		next.list = append(next.list, ownedPack{pack, s.id})
	}
	for _, pack := range next.list {
		set, err := policy.CompilePack(pack.Pack, s.evaluatorOf(pack.Owner))
		if err != nil {
			return hint.Errorf("%w", err).With("mend or remove the package that registers it")
		}
		next.sets = append(next.sets, set)
	}

	if err := s.passOn(next.list, entries...); err != nil {
		return err
	}
	s.packs.Store(next)
	return nil
}

// passOn stores the legacy of the session's subagents.
func (s *Session) passOn(packs []ownedPack, entries ...store.Entry) error {
	passedOn := s.inherited
	passedOn.Packs = packs
	state := store.State{Key: legacyKey(s.id), Value: passedOn, Expires: s.guard.Now().Add(sessionLife)}
	return s.record(store.Change{Entries: entries, States: []store.State{state}, Sync: len(packs) > 0})
}

// evaluatorOf finds the owner at each use, since it may have connected anew.
func (s *Session) evaluatorOf(owner string) policy.Evaluator {
	return func(function policy.Function) (any, error) {
		holder := s
		if owner != s.id {
			holder = s.guard.Live(owner)
		}
		if holder == nil || holder.evaluate == nil {
			return nil, errors.New("the session that registered the rule is not connected")
		}
		return holder.evaluate(function)
	}
}

// Switched records that a person switched Picket off or on in this session. The
// agent holds that state itself, so that it works with the daemon down.
func (s *Session) Switched(on bool) error {
	entry := store.Entry{Kind: "switch", Outcome: "off", Summary: "a person switched Picket off"}
	if on {
		entry.Outcome, entry.Summary = "on", "Picket was switched on again"
	}
	return s.record(store.Change{Entries: []store.Entry{entry}, Sync: true})
}
