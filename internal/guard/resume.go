package guard

import (
	"slices"
	"sync"

	"picket/internal/core/scan"
	"picket/internal/guard/state"
)

// An agent with command hooks holds no connection: each event comes from a new
// process. This file keeps its sessions open in between.

const maxCachedSessions = 32

type sessionCache struct {
	sync.Mutex
	recent []cachedSession // the latest last
}

type cachedSession struct {
	*Session
	values []string // the known values of its environment
}

// Resume returns the session of a hook event, opening it if need be; the caller
// does not close it. The session keeps the folder, and so the project, that it was
// first seen in, since the model chooses the folder of a call. Restarted says that
// a person started it again, perhaps elsewhere.
func (g *Guard) Resume(opening Opening, adapter Adapter, restarted bool) (*Session, error) {
	values := slices.Sorted(slices.Values(scan.KnownValues(opening.Env)))
	g.cache.Lock()
	defer g.cache.Unlock()
	if cached, ok := g.cache.take(opening.Session); ok {
		unchanged := cached.agent == opening.Agent && slices.Equal(cached.values, values)
		if unchanged && !restarted && opening.ForkOf == "" {
			g.cache.add(cached)
			return cached.Session, nil
		}
		cached.Close()
	}

	first, seen, err := state.Inheritances.Get(g.Store, opening.Session)
	if err != nil {
		return nil, err
	}
	if seen && !restarted {
		opening.Cwd = first.Cwd
	}
	opening.ByHooks = true
	opening.Forked = opening.Forked || first.Forked
	session, err := g.Open(opening, adapter)
	if err != nil {
		return nil, err
	}
	g.cache.add(cachedSession{session, values})
	return session, nil
}

func (c *sessionCache) take(id string) (cachedSession, bool) {
	i := slices.IndexFunc(c.recent, func(s cachedSession) bool { return s.id == id })
	if i < 0 {
		return cachedSession{}, false
	}
	session := c.recent[i]
	c.recent = slices.Delete(c.recent, i, i+1)
	return session, true
}

func (c *sessionCache) add(session cachedSession) {
	c.recent = append(c.recent, session)
	if len(c.recent) > maxCachedSessions {
		c.recent[0].Close()
		c.recent = slices.Delete(c.recent, 0, 1)
	}
}
