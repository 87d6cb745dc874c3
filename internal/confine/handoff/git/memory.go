package git

import (
	"slices"
	"sync"
	"sync/atomic"

	"picket/internal/confine/gitrepo"
	"picket/internal/confine/handoff/git/wire"
)

// memory holds what has been allowed in one command, so that it is not asked twice.
type memory struct {
	// These are set before the command starts.
	repo  *gitrepo.Repo // nil if the project was none
	isNew bool          // a command may have written its config: it made it, or the back end cannot protect it
	hooks []*hooksCopy
	// hasEmptyConfigs says that each work tree has a config file of its own, which is empty and protected.
	hasEmptyConfigs bool

	hooksPath atomic.Pointer[string] // the folder that the person let core.hooksPath name

	mutex    sync.Mutex
	fetches  []remote
	pushes   []remote
	consents []*consent
}

type memoryKey struct{}

// lackedRepository is a project's path, in the session's memory.
type lackedRepository string

// findRepository does so before the command can make one.
func (r *request) findRepository() {
	project := r.Command.Profile.Project
	m := r.memory()
	m.repo = gitrepo.Find(project)
	if m.repo == nil {
		r.SessionMemory().Store(lackedRepository(project), true)
	}
	_, m.isNew = r.SessionMemory().Load(lackedRepository(project))
	m.isNew = m.isNew || !r.ProtectsProject()
}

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
