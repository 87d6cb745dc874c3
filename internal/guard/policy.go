package guard

import (
	"runtime"
	"sync"
	"weak"

	"picket/internal/policy"
)

// UserFiles names the policy without any project's part.
func (g *Guard) UserFiles() policy.Where { return policy.Where{Dirs: g.Dirs, UserFile: g.UserFile} }

// UserPolicy returns the policy without any project's part, as it stands now.
func (g *Guard) UserPolicy() *policy.Policy { return g.userWatcher().Current() }

// FollowUserPolicy journals any change to the user's file, and returns that file.
// Sessions do so for themselves.
func (g *Guard) FollowUserPolicy() (policy.File, error) {
	view, err := g.userHistory.Current()
	if err != nil {
		return policy.File{}, err
	}
	return view.UserFile(), nil
}

// anyPolicy is for a setting that only the user's file holds. It takes a session's policy
// where there is one, since compiling another costs time and memory.
func (g *Guard) anyPolicy() *policy.Policy {
	g.watchers.mu.Lock()
	recent := g.watchers.recent
	g.watchers.mu.Unlock()
	if recent == nil {
		return policy.Load(g.UserFiles())
	}
	return recent.Current()
}

// watchers shares one compiled policy among the sessions of a project, for as long
// as any of them lives.
type watchers struct {
	mu     sync.Mutex
	shared map[policy.Where]weak.Pointer[policy.Watcher]
	recent *policy.Watcher // kept alive, so that a project's next session need not compile again
}

func (w *watchers) watch(where policy.Where) *policy.Watcher {
	w.mu.Lock()
	defer w.mu.Unlock()
	watcher := w.shared[where].Value()
	if watcher == nil {
		watcher = policy.Watch(where)
		w.shared[where] = weak.Make(watcher)
		runtime.AddCleanup(watcher, w.forget, where)
	}
	w.recent = watcher
	return watcher
}

func (w *watchers) forget(where policy.Where) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.shared[where].Value() == nil {
		delete(w.shared, where)
	}
}
