package server

import (
	"context"
	"sync"
	"time"

	"picket/internal/core/receipt"
	"picket/internal/policy"
)

// Half of max_held_mib is for bodies, counted as they arrive. The other half is for the
// copies that are made while a body is parsed and scanned.

const (
	// Large bodies leave this fraction of each half to small ones.
	smallShare = 16
	smallBody  = 256 << 10
	// workFactor is what work on a body may take, in times its size. A body for
	// which that is more than there is has the room to itself, and is handled frugally.
	workFactor = 16
	// valueCost is what a JSON value may take beside that, however short it is.
	valueCost = 160
	// workPatience is how long a body that has arrived waits for room to work in.
	workPatience = 30 * time.Second
)

// memory keeps account of what requests hold.
type memory struct {
	mu       sync.Mutex
	bodies   int64
	working  int64
	byHolder map[string]holding
	freed    chan struct{} // closed when work ends; nil if nobody waits
}

// holding is what one token has under way.
type holding struct {
	bytes    int64
	requests int
}

// roomForBodies is how far the bodies may grow for the sake of one of this size.
func roomForBodies(settings policy.Server, size int64) int64 {
	half := settings.MaxHeld / 2
	forLarge := max(half-half/smallShare, settings.MaxRequest)
	if size > smallBody {
		return forLarge
	}
	return forLarge + half/smallShare
}

// grow counts more bytes of a body, which then has size. One that does not fit is
// refused, since it would stall the others on its HTTP/2 connection if it waited.
func (m *memory) grow(holder string, settings policy.Server, more, size int64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	held := m.byHolder[holder]
	held.bytes += more
	if size == more {
		held.requests++
	}
	withinShare := held.bytes <= max(settings.MaxHeld/4, settings.MaxRequest) &&
		held.requests <= max(settings.MaxConnections/4, 1)
	if !withinShare || m.bodies+more > roomForBodies(settings, size) {
		return receipt.ServerBusy
	}
	m.bodies += more
	m.byHolder[holder] = held
	return nil
}

// drop gives back all that was counted of a body.
func (m *memory) drop(holder string, size int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.bodies -= size
	held := m.byHolder[holder]
	held.bytes -= size
	held.requests--
	m.byHolder[holder] = held
	if held.requests == 0 {
		delete(m.byHolder, holder)
	}
}

// work waits for room to work on a body of at most so many values, and returns what gives it back.
// It must not be held while the client is waited for.
func (m *memory) work(ctx context.Context, settings policy.Server, size, values int64) (done func(), err error) {
	room := settings.MaxHeld / 2
	forLarge := room - room/smallShare
	need := min(size*workFactor+values*valueCost, forLarge)
	if size > smallBody {
		room = forLarge
	}
	var tooLong <-chan time.Time
	for freed := m.startWork(need, room); freed != nil; freed = m.startWork(need, room) {
		if tooLong == nil {
			tooLong = time.After(workPatience)
		}
		select {
		case <-freed:
		case <-tooLong:
			return nil, receipt.ServerBusy
		case <-ctx.Done():
			return nil, receipt.ServerBusy
		}
	}
	return func() { m.endWork(need) }, nil
}

// startWork returns nil if there was room, and otherwise what says when to try again.
func (m *memory) startWork(need, room int64) <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.working+need <= room {
		m.working += need
		return nil
	}
	if m.freed == nil {
		m.freed = make(chan struct{})
	}
	return m.freed
}

func (m *memory) endWork(need int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.working -= need
	if m.freed != nil {
		close(m.freed)
		m.freed = nil
	}
}

func (m *memory) heldBytes() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.bodies
}

// What the process needs beside max_held_mib.
const (
	ownMemory        = 32 << 20
	connectionMemory = 128 << 10 // also that of a reply which streams
)

// limitMemory has the collector keep garbage within max_held_mib too.
func (s *server) limitMemory(ctx context.Context) {
	for ctx.Err() == nil {
		open := max(s.metrics.open.Load(), int64(s.connections.count()))
		if held := s.guard.UserPolicy().Egress.Server.MaxHeld; held > 0 {
			const slack = 8 // the collector overshoots its limit, so it aims an eighth lower
			s.LimitMemory(ownMemory + held - held/slack + open*connectionMemory)
		}
		time.Sleep(recheckAfter)
	}
}
