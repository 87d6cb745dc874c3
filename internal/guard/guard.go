// Package guard is the one path through Picket: an event comes in, is decided,
// is recorded, and only then does the decision go out. Start with [New] and
// [Guard.Open]. Every error means that nothing was allowed.
package guard

import (
	"hash/maphash"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"picket/internal/base/home"
	"picket/internal/confine/profile"
	"picket/internal/policy"
	"picket/internal/store"
)

// Config is what a guard needs.
type Config struct {
	Dirs     home.Dirs
	Store    *store.Store
	UserFile string           // in place of the user's picket.toml, if set
	Now      func() time.Time // nil for the system clock
	// Probe finds what can confine a command. Without it, nothing can.
	Probe func(p *profile.Profile, searchPath string) profile.Support
}

// Guard serves any number of sessions at once.
type Guard struct {
	Config
	digestKey      []byte
	placeholderKey []byte
	recorded       atomic.Int64
	receipts       receiptState
	probes         probes

	seed  maphash.Seed
	locks [256]sync.Mutex // by session id, since two connections may share one session

	lowering sync.Mutex // held from reading labels to storing lower ones
	families families
	hooked   hookedSessions
	holding  sync.Mutex // held from reading a held call's answer to spending it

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
		Config: config, digestKey: config.Store.Key("digest"), placeholderKey: config.Store.Key("placeholder"), seed: maphash.MakeSeed(),
		live: map[string][]*Session{}, watchers: map[policy.Where]weak.Pointer[policy.Watcher]{},
	}
	g.userPolicy.current = g.UserPolicy
	return g
}

// lock serialises the reading and writing of one session's stored state.
func (g *Guard) lock(session string) (unlock func()) {
	mutex := &g.locks[maphash.String(g.seed, session)%uint64(len(g.locks))]
	mutex.Lock()
	return mutex.Unlock
}

// watch shares one compiled policy among the sessions of a project, for as long
// as any of them lives.
func (g *Guard) watch(where policy.Where) *policy.Watcher {
	where.Dirs, where.UserFile = g.Dirs, g.UserFile
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.recent = g.watchers[where].Value(); g.recent != nil {
		return g.recent
	}
	g.recent = policy.Watch(where)
	g.watchers[where] = weak.Make(g.recent)
	runtime.AddCleanup(g.recent, func(where policy.Where) {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.watchers[where].Value() == nil {
			delete(g.watchers, where)
		}
	}, where)
	return g.recent
}
