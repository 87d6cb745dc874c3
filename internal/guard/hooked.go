package guard

import (
	"slices"
	"sync"

	"picket/internal/core/scan"
)

// An agent with command hooks holds no connection: each event comes from a new
// process. This file keeps its sessions open in between.

// Origin is where one call is made, for an agent in which that changes.
type Origin struct {
	Cwd string
	Env map[string]string
	// Typed says that the model can go on to type into the command, unseen.
	Typed bool
}

const maxHooked = 32

type hookedSessions struct {
	sync.Mutex
	recent []hookedSession // the latest last
}

type hookedSession struct {
	*Session
	values []string // the known values of its environment
}

// Rejoin returns the session of a hook event; the caller does not close it. The
// session keeps the folder, and so the project, that it was first seen in, since
// the model chooses the folder of a call. Moved says that a person started it
// again, perhaps elsewhere.
func (g *Guard) Rejoin(opening Opening, moved bool) (*Session, error) {
	values := slices.Sorted(slices.Values(scan.KnownValues(opening.Env)))
	h := &g.hooked
	h.Lock()
	defer h.Unlock()
	if i := slices.IndexFunc(h.recent, func(s hookedSession) bool { return s.id == opening.Session }); i >= 0 {
		held := h.recent[i]
		h.recent = slices.Delete(h.recent, i, i+1)
		if !moved && held.agent == opening.Agent && slices.Equal(held.values, values) {
			h.recent = append(h.recent, held)
			return held.Session, nil
		}
		held.Close()
	}

	var first legacy
	seen, err := g.Store.State(legacyKey(opening.Session), &first)
	if err != nil {
		return nil, err
	}
	if seen && !moved {
		opening.Cwd = first.Cwd
	}
	session, err := g.Open(opening, nil)
	if err != nil {
		return nil, err
	}
	if h.recent = append(h.recent, hookedSession{session, values}); len(h.recent) > maxHooked {
		h.recent[0].Close()
		h.recent = slices.Delete(h.recent, 0, 1)
	}
	return session, nil
}
