package guard

import (
	"hash/maphash"
	"slices"
	"sync"

	"picket/internal/store"
)

// transaction gathers one change to a session's state, and keeps the locks
// under which that state was read until the change is committed.
type transaction struct {
	store.Change
	session *Session
	locks   []*sync.Mutex
}

// begin takes the session's lock. It goes by id, since two connections may share one session.
func (s *Session) begin() *transaction {
	g := s.guard
	tx := &transaction{session: s}
	tx.lock(&g.sessionLocks[maphash.String(g.seed, s.id)%uint64(len(g.sessionLocks))])
	return tx
}

func (tx *transaction) lock(mutex *sync.Mutex) {
	mutex.Lock()
	tx.locks = append(tx.locks, mutex)
}

func (tx *transaction) add(entry store.Entry) { tx.Entries = append(tx.Entries, entry) }

func (tx *transaction) write(states ...store.State) { tx.States = append(tx.States, states...) }

func (tx *transaction) commit() error { return tx.session.Record(tx.Change) }

// end releases the locks. What was not committed is dropped.
func (tx *transaction) end() {
	for _, mutex := range slices.Backward(tx.locks) {
		mutex.Unlock()
	}
}
