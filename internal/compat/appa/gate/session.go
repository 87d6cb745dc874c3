package gate

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"

	"picket/internal/base/strictjson"
	"picket/internal/compat/appa/flow"
	"picket/internal/compat/appa/selection"
	"picket/internal/guard"
	"picket/internal/guard/state"
	"picket/internal/policy"
	"picket/internal/store"
)

// Options says how the gate works. The zero value is for real sessions.
type Options struct {
	// Offline runs no command and calls no URL, so a call that needs one is refused.
	Offline bool
}

// Session is the gate in one session of the guard.
type Session struct {
	session  *guard.Session
	families *families
	options  Options
	launch   *launch // nil if the agent supports no appa.toml
}

// Plugin returns the gate for one guard's [guard.Config].
func Plugin(options Options) guard.OpenPlugin {
	var once sync.Once
	var shared *families
	return func(session *guard.Session, opening guard.Opening) (guard.Plugin, error) {
		once.Do(func() { shared = newFamilies(session.Guard()) })
		s := &Session{session: session, families: shared, options: options}
		if err := s.readLaunch(opening); err != nil {
			return nil, err
		}
		return s, s.forkFamily(opening.ForkOf)
	}
}

// OfferHere lets an appa.toml apply to a session as it would to Pi in the same folder.
func OfferHere(to *guard.Opening) error {
	return to.SetGate(name, Opening{Marker: selection.Marker(to.Cwd)})
}

func (s *Session) readLaunch(opening guard.Opening) error {
	if s.session.Parent() != "" {
		if inherited := s.session.Inherited().Gates[name]; inherited != nil {
			return strictjson.Unmarshal(inherited, &s.launch)
		}
		return nil
	}
	var found *Opening
	if sent := opening.Gates[name]; sent != nil {
		if err := strictjson.Unmarshal(sent, &found); err != nil {
			return fmt.Errorf("the opening's appa is not readable: %w", err)
		}
	}
	if opening.ByHooks {
		found = &Opening{Marker: selection.Marker(opening.Cwd)}
	}
	if found == nil {
		return nil
	}
	s.launch = newLaunch(*found, s.session.Env(), s.families.guard.Dirs.User)
	s.launch.NoControlTool = opening.ByHooks
	if opening.ByHooks && s.session.Env()["APPA_RUNTIME_URL"] != "" {
		s.launch.ByVariable = false // the variable is then meant for `appa hook`
	}
	return s.session.PassOn(name, s.launch)
}

func familyID(root string) string { return "agent:" + root }

// memberID is a session's name within the family.
func (s *Session) memberID(id string) string {
	if id == s.session.Root() {
		return ""
	}
	return id
}

// errNoPolicy marks a failure to load an appa.toml, whose text is for the user alone.
var errNoPolicy = errors.New("no appa.toml")

type loadError struct{ error }

func (e loadError) Unwrap() []error { return []error{e.error, errNoPolicy} }

func (s *Session) beginFamily(f *family) error {
	inherited := s.session.Inherited()
	where := policy.Where{Dirs: s.families.guard.Dirs, Cwd: inherited.Cwd, Project: inherited.Project}
	loaded, err := selection.Load(s.launch.Choice, selection.Session{
		Cwd:                 where.Cwd,
		Project:             where.Project,
		Trust:               policy.ReadTrust(where),
		RequiresBeforeDelta: s.session.Policy().Appa.RequiresBeforeDelta,
		GatedByUser:         s.launch.ByVariable || s.launch.alwaysOn(),
	})
	if err != nil {
		return loadError{err}
	}
	f.begin(loaded.Policy)
	f.Warnings = loaded.Warnings
	if loaded.OfProject {
		f.Project = where.Project
	}
	return nil
}

// lockedFamily is a family that nobody else changes until it is unlocked.
type lockedFamily struct {
	*family
	engine *flow.Engine
	unlock func()
}

func (s *Session) lockFamily() (locked *lockedFamily, _ error) {
	if s.launch == nil {
		return nil, loadError{errors.New("no appa.toml applies to this session")}
	}
	id := familyID(s.session.Root())
	unlock := s.families.lock(id)
	defer func() {
		if locked == nil { // an error or a panic
			unlock()
		}
	}()
	f, err := s.families.read(id, s.beginFamily)
	if err != nil {
		return nil, err
	}
	f.Family.Join(s.memberID(s.session.ID()), s.memberID(s.session.Parent()))
	return &lockedFamily{family: f, engine: s.engineFor(f), unlock: unlock}, nil
}

func (s *Session) engineFor(f *family) *flow.Engine {
	var env []string
	for name, value := range s.session.Env() {
		env = append(env, name+"="+value)
	}
	client := f.client(env)
	client.Offline = s.options.Offline
	return &flow.Engine{
		Policy:      f.policy.Flow,
		Externals:   client,
		Family:      f.Family,
		Child:       s.memberID(s.session.ID()),
		ControlName: controlTool,
		Spell:       s.spellPath,
		// A subagent may be given a list of tools that leaves the control tool out.
		AcceptNarrowing: s.session.Parent() != "" || s.launch.NoControlTool || s.session.Policy().Appa.AcceptNarrowing,
	}
}

func (s *Session) commit(f *family, cause store.Entry, entries ...store.Entry) error {
	change := store.Change{Entries: entries}
	if err := f.stage(&change, cause); err != nil {
		return err
	}
	return s.session.Record(change)
}

// peekFamily takes no lock unless the family is new, so that the footer does
// not wait for an external.
func (s *Session) peekFamily() (*family, error) {
	f, err := s.families.read(familyID(s.session.Root()), nil)
	if !errors.Is(err, errNoFamily) {
		return f, err
	}
	opened, err := s.lockFamily()
	if err != nil {
		return nil, err
	}
	defer opened.unlock()
	return opened.family, s.commit(opened.family, store.Entry{})
}

// forkFamily gives a session a copy of its origin's family, gated now or not.
func (s *Session) forkFamily(forkOf string) error {
	if s.session.Parent() != "" || s.launch == nil {
		return nil
	}
	origin, err := s.originOf(forkOf)
	if err != nil || origin == "" {
		return err
	}
	copyOrigin := func(f *family) error {
		source, err := s.families.read(familyID(origin), nil)
		if err != nil {
			return err
		}
		f.storedFamily = source.storedFamily
		f.policy = source.policy
		f.Family = source.Family.Fork(rand.Text())
		return nil
	}
	id := familyID(s.session.ID())
	unlock := s.families.lock(id)
	defer unlock()
	f, err := s.families.read(id, copyOrigin)
	if errors.Is(err, errNoFamily) {
		return nil
	}
	if err != nil {
		return err
	}
	return s.commit(f, store.Entry{})
}

// originOf names the root of the family that a fork comes from. For a subagent
// that is resumed by itself, that is its former root.
func (s *Session) originOf(forkOf string) (string, error) {
	db := s.families.guard.Store
	own, _, err := state.Labels.Get(db, s.session.ID())
	if err != nil {
		return "", err
	}
	forked, _, err := state.Labels.Get(db, forkOf)
	return cmp.Or(own.Root, forked.Root, forkOf), err
}
