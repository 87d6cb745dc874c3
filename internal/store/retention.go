package store

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Old entries are dropped and erased in the background, in steps that are short
// or give way, so that no call waits for it.

const (
	firstRetry = time.Second
	lastRetry  = 30 * time.Second
)

// ErrBusy is returned by [Store.Prune] and [Store.Erase] when they gave way to other work.
var ErrBusy = errors.New("the store is too busy to be erased now")

// upkeep is the background work of a store.
type upkeep struct {
	ctx    context.Context // ends when the store closes
	cancel context.CancelFunc
	worker sync.WaitGroup

	mu      sync.Mutex
	next    func() error
	running bool

	resting  atomic.Bool                        // between a failure and the next try
	erased   atomic.Bool                        // nothing was pruned since the table was last erased
	vacuumed atomic.Pointer[time.Time]          // when a table too large to rewrite was last erased
	giveWay  atomic.Pointer[context.CancelFunc] // ends a long step that holds the store
}

// Maintain runs work in the background, after any that is under way, and again
// until it succeeds or the store is closed. Failures go to [Store.Warn].
func (s *Store) Maintain(work func() error) {
	u := &s.upkeep
	u.mu.Lock()
	defer u.mu.Unlock()
	u.next = work
	if u.running || u.ctx.Err() != nil {
		return
	}
	u.running = true
	u.worker.Go(func() {
		for work := u.take(); work != nil; work = u.take() {
			s.persist(work)
		}
	})
}

// Maintaining reports whether background work is under way at this moment.
func (s *Store) Maintaining() bool {
	s.upkeep.mu.Lock()
	defer s.upkeep.mu.Unlock()
	return s.upkeep.running && !s.upkeep.resting.Load()
}

func (u *upkeep) take() func() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	work := u.next
	u.next = nil
	u.running = work != nil
	return work
}

func (u *upkeep) stop() {
	if u.cancel == nil {
		return
	}
	u.mu.Lock()
	u.cancel()
	u.next = nil
	u.mu.Unlock()
	u.worker.Wait()
}

func (s *Store) persist(work func() error) {
	warned := s.Warn == nil
	for delay := firstRetry; ; delay = min(2*delay, lastRetry) {
		err := work()
		if err == nil || s.upkeep.ctx.Err() != nil {
			return
		}
		if !warned && !errors.Is(err, ErrBusy) {
			s.Warn(err)
			warned = true
		}
		s.upkeep.resting.Store(true)
		err = sleep(s.upkeep.ctx, delay)
		s.upkeep.resting.Store(false)
		if err != nil {
			return
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err()
}

// Prune drops state that has expired, and the oldest entries while they are
// older than maxAge or more than maxEntries remain. Follow it with [Store.Erase].
func (s *Store) Prune(now time.Time, maxAge time.Duration, maxEntries int64) error {
	for {
		started := time.Now()
		more := false
		err := s.change(transaction{lock: "retention", giveWay: true}, func(c conn) (err error) {
			if err := s.db.dropExpired(c, "state", "key", now); err != nil {
				return err
			}
			more, err = s.prunePage(c, now.Add(-maxAge).UnixMilli(), maxEntries)
			return err
		})
		if err != nil || !more {
			return err
		}
		s.upkeep.erased.Store(false)
		// Half of the time is left to other writers, in this process or another.
		if err := sleep(s.upkeep.ctx, time.Since(started)); err != nil {
			return err
		}
	}
}

func (s *Store) prunePage(c conn, before, maxEntries int64) (more bool, err error) {
	all, err := s.readChains(c)
	if err != nil {
		return false, err
	}
	rows, err := s.rows(c, rowsAfter, all[0].base.ordinal)
	if err != nil {
		return false, err
	}
	kept := slices.Clone(all)
	lastDropped := map[int64]row{} // by chain
	for _, r := range rows {
		if !s.mayDrop(kept, r, before, maxEntries) {
			break
		}
		kept[r.chain].base = r.link
		lastDropped[r.chain] = r
	}
	for chain, last := range lastDropped {
		if _, err := s.move(c, s.anchorName(chain, baseAnchor), all[chain].base, last.link); err != nil {
			return false, err
		}
		if err := s.dropThrough(c, last); err != nil {
			return false, err
		}
	}
	return len(lastDropped) > 0, nil
}

// mayDrop believes the age and the place only of an entry that verifies: backdating or
// moving one must not make it vanish. Any other goes once its own chain has outgrown it.
func (s *Store) mayDrop(kept chains, r row, before, maxEntries int64) bool {
	if s.checkNext(kept, r) == nil {
		return r.time < before || kept.entries() > maxEntries
	}
	if !kept.has(r.chain) {
		return false
	}
	chain := kept[r.chain]
	return r.ordinal > chain.base.ordinal && chain.head.ordinal-r.ordinal >= maxEntries
}

// dropThrough removes a row, and those before it in its chain.
func (s *Store) dropThrough(c conn, last row) (err error) {
	if s.shared == nil {
		_, err = c.exec("DELETE FROM journal WHERE seq <= ?", last.seq)
	} else {
		_, err = c.exec("DELETE FROM journal WHERE seq <= ? AND chain = ?", last.seq, last.chain)
	}
	return err
}
