package git

import (
	"slices"
	"sync"

	"picket/internal/confine/handoff/git/wire"
)

// memory holds what has been allowed in one command, so that it is not asked twice.
type memory struct {
	mutex    sync.Mutex
	fetches  []remote
	pushes   []remote
	consents []*consent
}

type memoryKey struct{}

func (r *request) memory() *memory {
	stored, _ := r.Ticket.Memory.LoadOrStore(memoryKey{}, &memory{})
	return stored.(*memory)
}

func (m *memory) allow(pushes bool, remotes ...remote) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.fetches = append(m.fetches, remotes...)
	if pushes {
		m.pushes = append(m.pushes, remotes...)
	}
}

func (m *memory) allowed(pushes bool) []remote {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if pushes {
		return slices.Clone(m.pushes)
	}
	return slices.Clone(m.fetches)
}

func (m *memory) announce(c *consent) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if c != nil {
		m.consents = append(m.consents, c)
	}
}

func (m *memory) wasAnnounced(to remote, u wire.Update) bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.ContainsFunc(m.consents, func(c *consent) bool { return c.covers(to, u) })
}
