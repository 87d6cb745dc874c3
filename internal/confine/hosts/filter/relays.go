package filter

import (
	"context"
	"net"
	"sync"
	"time"
)

// lingerTime is how long a command's end waits for connections that the supervisor still carries.
const lingerTime = 200 * time.Millisecond

// tally counts what is under way. The zero value is ready.
type tally struct {
	mutex sync.Mutex
	count int
	none  chan struct{} // closed when the count falls to 0
}

// begin returns the function that counts the end.
func (t *tally) begin() (end func()) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.count == 0 {
		t.none = make(chan struct{})
	}
	t.count++
	return t.end
}

func (t *tally) end() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.count--
	if t.count == 0 {
		close(t.none)
	}
}

// wait reports whether there was anything to wait for.
func (t *tally) wait(ctx context.Context) (waited bool) {
	t.mutex.Lock()
	count := t.count
	none := t.none
	t.mutex.Unlock()
	if count == 0 {
		return false
	}
	select {
	case <-none:
	case <-ctx.Done():
	}
	return true
}

// carry has a way's server take a command's connection over, on a goroutine of its own.
func (t *Ticket) carry(found way, conn net.Conn) {
	end := t.relays.begin()
	go func() {
		defer end()
		found.takeOver(t.supervisor.ctx, conn)
	}()
}

// settle lets the last data be passed on. A client that gives up on a host often ends
// before the question that this raises is answered, and the answer belongs in its result.
func (t *Ticket) settle(ctx context.Context) {
	linger := func() {
		ctx, cancel := context.WithTimeout(ctx, lingerTime)
		defer cancel()
		t.relays.wait(ctx)
	}
	linger()
	if t.uploadQuestions.wait(ctx) {
		linger()
	}
}
