package guard

import (
	"maps"
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/base/strictjson"
	"picket/internal/confine/place"
	"picket/internal/core/call"
	"picket/internal/guard/admit"
	"picket/internal/guard/state"
	"picket/internal/policy"
	"picket/internal/store"
)

// Opening describes a session. Opening it again, after a restart of either
// side, carries on where it was.
type Opening struct {
	Agent   string            `json:"agent"`
	Version string            `json:"version,omitempty"` // the agent's, if it is known
	Session string            `json:"session"`
	Parent  string            `json:"parent,omitempty"` // the session that started this one as a subagent
	ForkOf  string            `json:"forkOf,omitempty"` // the session whose history this one began with
	Cwd     string            `json:"cwd"`
	Folders []string          `json:"folders,omitempty"` // further ones that the agent was started with
	PiAgent string            `json:"piAgent,omitempty"` // Pi's agent folder
	Env     map[string]string `json:"env,omitempty"`     // held in memory only
	Packs   []policy.Pack     `json:"packs,omitempty"`
	Shell   place.Shell       `json:"shell,omitzero"`
	Written map[string]string `json:"written,omitempty"` // the latest [admit.Admission.Written]
	// ByHooks says that the agent has no extension, so a [Plugin] must find what is meant for it by itself.
	ByHooks bool `json:"-"`
	// Forked says that the session is a fork, whether or not ForkOf is known yet.
	Forked bool `json:"-"`
	// Gates holds what is meant for a [Plugin], under its name.
	Gates map[string]jsontext.Value `json:",embed"` //nolint:staticcheck // it knows this option by its former name
}

// SetGate adds what is meant for the named [Plugin].
func (o *Opening) SetGate(name string, value any) (err error) {
	o.Gates, err = withGate(o.Gates, name, value)
	return err
}

func withGate(gates map[string]jsontext.Value, name string, value any) (map[string]jsontext.Value, error) {
	text, err := strictjson.Marshal(value)
	if err != nil {
		return gates, err
	}
	next := map[string]jsontext.Value{}
	maps.Copy(next, gates)
	next[name] = text
	return next, nil
}

// Adapter is how the guard reaches a session's agent.
type Adapter struct {
	Codec    call.Codec
	Evaluate policy.Evaluator // nil if the agent registers no packs
	// ReplacesSome says that a result can be replaced if its call ends at once and well; ReplacesAll, in any case.
	ReplacesSome, ReplacesAll bool
}

// MaxIDLength bounds the ids and names that an agent sends, in bytes.
const MaxIDLength = admit.MaxNameLength

func (o Opening) validate() error {
	if o.Session == "" || max(len(o.Session), len(o.Agent)) > MaxIDLength {
		return hint.Errorf("the session has no id, or too long a one").With("send an id of 1 to %d bytes", MaxIDLength)
	}
	if !filepath.IsAbs(o.Cwd) {
		return hint.Errorf("the working folder %q is not an absolute path", o.Cwd).With("send the full path")
	}
	return nil
}

// Open starts or resumes a session.
func (g *Guard) Open(opening Opening, adapter Adapter) (*Session, error) {
	if err := policy.CheckAgents(); err != nil {
		return nil, err
	}
	if err := opening.validate(); err != nil {
		return nil, err
	}
	s := &Session{
		guard:   g,
		adapter: adapter,
		agent:   opening.Agent,
		id:      opening.Session,
		parent:  opening.Parent,
		cwd:     opening.Cwd,
		project: home.Project(opening.Cwd),
		folders: opening.Folders,
		env:     opening.Env,
		placer:  place.NewPlacer(g.probes, opening.Shell),
	}
	s.known = policy.WatchKnown(s.project, s.cwd, s.env)

	inherited, err := opening.inherit(g.Store, s.project)
	if err != nil {
		return nil, err
	}
	s.inherited = inherited
	s.policy = g.watchers.watch(s.where())
	s.surroundings(s.policy.Current(), s.cwd, s.env) // the first prompt may hold a value of another tree's
	s.admission = admit.NewSession(admit.Config{
		ID:       s.id,
		Cwd:      s.cwd,
		Policy:   s.policy,
		Known:    s.known,
		Scanners: g.Scanners,
		Store:    g.Store,
		Record:   s.Record,
		Analyze:  s.analyze,
	}, opening.Written)
	s.history = g.History.Follow(s.policy.Current)
	if _, err := s.history.Current(); err != nil {
		return nil, err
	}
	if err := s.inheritLabel(opening.ForkOf); err != nil {
		return nil, err
	}
	if err := s.takeOver(opening.ForkOf); err != nil {
		return nil, err
	}
	for _, open := range g.Plugins {
		plugin, err := open(s, opening)
		if err != nil {
			return nil, err
		}
		s.plugins = append(s.plugins, plugin)
	}
	if err := s.setPacks(opening.Packs, opening.entry()); err != nil {
		return nil, err
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	g.live[s.id] = append(g.live[s.id], s)
	return s, nil
}

// inherit takes what the parent has passed on. A session without one starts a family.
func (o Opening) inherit(db *store.Store, project string) (state.Inheritance, error) {
	if o.Parent == "" {
		return state.Inheritance{PiAgent: o.PiAgent, Cwd: o.Cwd, Project: project, Forked: o.Forked}, nil
	}
	inherited, found, err := state.Inheritances.Get(db, o.Parent)
	if err != nil {
		return inherited, err
	}
	if !found {
		return inherited, hint.Errorf("the policy of the parent session %s is not on record", o.Parent).
			With("start the subagent again from a guarded session")
	}
	inherited.Ancestors = append(inherited.Ancestors, o.Parent)
	return inherited, nil
}

// where names the session's policy, which is its family's.
func (s *Session) where() policy.Where {
	where := s.guard.UserFiles()
	where.PiAgent = s.inherited.PiAgent
	where.Cwd = s.inherited.Cwd
	where.Project = s.inherited.Project
	if s.project != where.Project {
		where.Guest = s.project
	}
	return where
}

func (o Opening) entry() store.Entry {
	entry := store.Entry{Kind: store.KindSession, Summary: "opened in " + o.Cwd}
	if o.Parent != "" {
		entry.Summary += " as a subagent of " + o.Parent
	}
	return entry
}
