// Package guard is the one path through Picket: an event comes in, is decided,
// is recorded, and only then does the decision go out. Start with [Guard.Open],
// [Session.Decide] and [Session.Done]. Every error means that nothing was allowed.
package guard

import (
	"hash/maphash"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"picket/internal/base/home"
	"picket/internal/confine/place"
	"picket/internal/policy"
	"picket/internal/store"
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
	digestKey      []byte
	placeholderKey []byte
	recorded       atomic.Int64
	receipts       receiptState
	probes         *place.Probes
	cache          sessionCache

	// Each of these is held from reading stored state until the commit. A plugin's
	// own lock comes first, then a session's, then the others.
	seed         maphash.Seed
	sessionLocks [256]sync.Mutex
	labelLock    sync.Mutex // a subagent lowers its ancestors too
	heldLock     sync.Mutex // all sessions share the order of held calls

	noting     sync.Mutex // held from reading a policy file's history to storing it
	userPolicy policyFollower

	mu       sync.Mutex
	live     map[string][]*Session // by id, oldest first
	watchers map[policy.Where]weak.Pointer[policy.Watcher]
	recent   *policy.Watcher // kept alive, so that a project's next session need not compile again
}

// New returns a guard that records in config.Store.
func New(config Config) *Guard {
	if config.Now == nil {
		config.Now = time.Now
	}
	g := &Guard{
		Config:         config,
		digestKey:      config.Store.Key("digest"),
		placeholderKey: config.Store.Key("placeholder"),
		probes:         &place.Probes{Probe: config.Probe, Now: config.Now},
		seed:           maphash.MakeSeed(),
		live:           map[string][]*Session{},
		watchers:       map[policy.Where]weak.Pointer[policy.Watcher]{},
	}
	g.userPolicy.current = g.UserPolicy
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

// watch shares one compiled policy among the sessions of a project, for as long
// as any of them lives.
func (g *Guard) watch(where policy.Where) *policy.Watcher {
	where.Dirs = g.Dirs
	where.UserFile = g.UserFile
	g.mu.Lock()
	defer g.mu.Unlock()
	watcher := g.watchers[where].Value()
	if watcher == nil {
		watcher = policy.Watch(where)
		g.watchers[where] = weak.Make(watcher)
		runtime.AddCleanup(watcher, g.forgetWatcher, where)
	}
	g.recent = watcher
	return watcher
}

func (g *Guard) forgetWatcher(where policy.Where) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.watchers[where].Value() == nil {
		delete(g.watchers, where)
	}
}
