package guard

import (
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"picket/internal/confine/place"
	"picket/internal/core/action"
	"picket/internal/core/label"
	"picket/internal/guard/admit"
	"picket/internal/guard/history"
	"picket/internal/guard/state"
	"picket/internal/policy"
	"picket/internal/store"
	"picket/internal/undo"
)

// Session is one conversation, as one connection sees it. What outlasts the
// connection is in package state.
type Session struct {
	guard   *Guard
	adapter Adapter
	agent   string
	id      string
	parent  string
	cwd     string
	project string
	folders []string
	env     map[string]string

	policy    *policy.Watcher
	history   *history.Follower
	inherited state.Inheritance
	packs     atomic.Pointer[packs]
	known     *policy.Known
	admission *admit.Session
	placer    *place.Placer
	plugins   []Plugin

	onWire      atomic.Bool                  // see [Session.IsOnWire]
	moveUntold  atomic.Bool                  // see [Session.takeOver]
	checkpoints atomic.Pointer[undo.Session] // nil until it makes one

	sandboxBrief   atomic.Pointer[sandboxBrief]
	namedVariables sync.Map // see [Session.noticesOfWithheld]
	openQuestions  sync.Map // see [Case.withQuestion]
}

// Guard is the one that opened the session.
func (s *Session) Guard() *Guard { return s.guard }

// ID is the agent's id for the session.
func (s *Session) ID() string { return s.id }

// Agent is the name of the session's agent.
func (s *Session) Agent() string { return s.agent }

// Project is the root of the project that the session was opened in.
func (s *Session) Project() string { return s.project }

// Admission is the way into the session's history.
func (s *Session) Admission() *admit.Session { return s.admission }

// Parent is the session that started this one as a subagent, if any did.
func (s *Session) Parent() string { return s.parent }

// Root is the first session of the family that this one belongs to.
func (s *Session) Root() string { return s.lineage()[0] }

// lineage lists the root first, and this session last.
func (s *Session) lineage() []string { return append(slices.Clip(s.inherited.Ancestors), s.id) }

// Cwd is the folder that the session was opened in.
func (s *Session) Cwd() string { return s.cwd }

// Env is the environment that the session was opened with. It must not be changed.
func (s *Session) Env() map[string]string { return s.env }

// Policy is the session's policy, as its files stand now.
func (s *Session) Policy() *policy.Policy { return s.policy.Current() }

// Inherited is what the session shares with its family.
func (s *Session) Inherited() state.Inheritance { return s.inherited }

// PassOn sets what the named [Plugin] finds in [Session.Inherited] in a subagent.
// Once the session is open, [Session.SaveInheritance] must follow.
func (s *Session) PassOn(name string, value any) (err error) {
	s.inherited.Gates, err = withGate(s.inherited.Gates, name, value)
	return err
}

// SaveInheritance stores what the session passes on, together with entries.
func (s *Session) SaveInheritance(entries ...store.Entry) error {
	return s.saveInheritance(s.packs.Load().list, entries)
}

func (s *Session) saveInheritance(packs []state.Pack, entries []store.Entry) error {
	inheritance := s.inherited
	inheritance.Packs = packs
	return s.Record(store.Change{
		Entries: entries,
		States:  []store.State{state.Inheritances.Put(s.id, inheritance, s.guard.Now())},
		Sync:    len(packs) > 0,
	})
}

// SetShell replaces what the agent said of its commands when it opened the session.
func (s *Session) SetShell(shell place.Shell) {
	s.placer.SetShell(shell)
	s.sandboxBrief.Store(nil)
}

func (s *Session) surroundings(current *policy.Policy, cwd string, vars map[string]string) action.Env {
	var added []string
	for _, folder := range s.folders {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(s.cwd, folder)
		}
		added = append(added, folder)
	}
	env := current.Env(cwd, s.project, vars, added...)
	s.known.Include(slices.Concat(env.Trees, env.TempTrees))
	return env
}

func (s *Session) situation(current *policy.Policy, at label.Label) place.Situation {
	return s.situationIn(s.surroundings(current, s.cwd, s.env), current, at)
}

func (s *Session) situationIn(env action.Env, current *policy.Policy, at label.Label) place.Situation {
	situation := place.Situation{Policy: current, Env: env, Label: at}
	for _, pack := range s.packs.Load().list {
		if pack.Profile != "" {
			situation.Packs = append(situation.Packs, pack.Pack)
		}
	}
	return situation
}

// Switched records that a person switched Picket off or on in this session. The
// agent holds that state itself, so that it works with the daemon down.
func (s *Session) Switched(on bool) error {
	entry := store.Entry{Kind: store.KindSwitch, Outcome: "off", Summary: "a person switched Picket off"}
	if on {
		entry = store.Entry{Kind: store.KindSwitch, Outcome: "on", Summary: "Picket was switched on again"}
	}
	return s.Record(store.Change{Entries: []store.Entry{entry}, Sync: true})
}

// Close frees what the session holds in memory. Its stored state stays.
func (s *Session) Close() {
	s.leaveCheckpoints()
	g := s.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	g.live[s.id] = slices.DeleteFunc(g.live[s.id], func(open *Session) bool { return open == s })
	if len(g.live[s.id]) == 0 {
		delete(g.live, s.id)
	}
}
