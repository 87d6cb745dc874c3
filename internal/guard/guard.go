// Package guard is the one path through Picket: an event comes in, is decided,
// is recorded, and only then does the decision go out. Start with [Guard.Open],
// [Session.Decide] and [Session.Done]. Every error means that nothing was allowed.
package guard

import (
	"cmp"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"picket/internal/base/home"
	"picket/internal/confine/place"
	"picket/internal/guard/admit"
	"picket/internal/guard/history"
	"picket/internal/policy"
	"picket/internal/store"
	"picket/internal/undo"
)

// Config is what a guard needs.
type Config struct {
	Dirs     home.Dirs
	Store    *store.Store
	UserFile string           // in place of the user's picket.toml, if set
	Now      func() time.Time // nil for the system clock
	Probe    place.Probe      // without it, nothing can confine a command
	Plugins  []OpenPlugin     // further gates, heard last and in this order
}

// Guard serves any number of sessions at once.
type Guard struct {
	Config
	Scanners  *admit.Scanners
	History   *history.Log
	Held      HeldCalls
	Retention Retention
	Wire      Wire

	digestKey  []byte
	recorded   atomic.Int64
	probes     *place.Probes
	cache      sessionCache
	released   releasedCommands
	explainers explainers
	shelf      *undo.Shelf // nil unless it keeps checkpoints

	// Each of these is held from reading stored state until the commit. A plugin's
	// own lock comes first, then a session's, then the others.
	seed         maphash.Seed
	sessionLocks [256]sync.Mutex
	labelLock    sync.Mutex // a subagent lowers its ancestors too

	watchers    watchers
	userWatcher func() *policy.Watcher
	userHistory *history.Follower

	mu   sync.Mutex
	live map[string][]*Session // by id, oldest first
}

// New returns a guard that records in config.Store.
func New(config Config) *Guard {
	if config.Now == nil {
		config.Now = time.Now
	}
	g := &Guard{
		Config:    config,
		digestKey: config.Store.Key("digest"),
		Scanners:  admit.NewScanners(config.Store),
		probes:    &place.Probes{Probe: config.Probe, Now: config.Now},
		seed:      maphash.MakeSeed(),
		live:      map[string][]*Session{},
	}
	g.watchers.shared = map[policy.Where]weak.Pointer[policy.Watcher]{}
	g.Held.guard = g
	g.Wire.guard = g
	g.Retention = Retention{store: g.Store, policy: g.anyPolicy, now: g.Now}
	g.History = &history.Log{
		Store:    g.Store,
		UserFile: cmp.Or(g.UserFile, g.Dirs.Policy()),
		Record:   g.Record,
		Digest:   g.Digest,
		Now:      g.Now,
	}
	g.userWatcher = sync.OnceValue(func() *policy.Watcher { return policy.Watch(g.UserFiles()) })
	g.userHistory = g.History.Follow(g.UserPolicy)
	return g
}

// Live returns the session as its latest connection sees it, or nil.
func (g *Guard) Live(id string) *Session {
	g.mu.Lock()
	defer g.mu.Unlock()
	open := g.live[id]
	if len(open) == 0 {
		return nil
	}
	return open[len(open)-1]
}
