package runner

import (
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// quietTime is how long a command's background processes may go on printing into its result, as in Pi.
	quietTime = 100 * time.Millisecond
	tailBytes = 16 << 10
)

// relay reads the output of one attempt.
type relay struct {
	pipe    *os.File
	ended   chan struct{}
	stopped atomic.Bool

	// These may be read once passOn has returned.
	status syscall.WaitStatus
	tail   []byte
}

func newRelay(pipe *os.File) *relay { return &relay{pipe: pipe, ended: make(chan struct{})} }

// passOn returns once the command has ended and its output has fallen quiet.
func (r *relay) passOn(send func(data []byte)) {
	buffer := make([]byte, 32<<10)
	for {
		if r.hasEnded() && !r.stopped.Load() {
			r.waitForQuiet()
		}
		n, err := r.pipe.Read(buffer)
		if err != nil {
			break
		}
		send(buffer[:n])
		r.tail = r.tail[max(0, len(r.tail)-tailBytes):]
		r.tail = append(r.tail, buffer[:n]...)
	}
	<-r.ended
}

// commandEnded heeds only its first call, since a later process may get the same id.
func (r *relay) commandEnded(status syscall.WaitStatus) {
	if r.hasEnded() {
		return
	}
	r.status = status
	r.waitForQuiet()
	close(r.ended)
}

// stopWaiting keeps further output from putting the end off.
func (r *relay) stopWaiting() { r.stopped.Store(true) }

// discardRest keeps a background process that still prints from dying of a broken pipe.
func (r *relay) discardRest() {
	_ = r.pipe.SetReadDeadline(time.Time{})
	_, _ = io.Copy(io.Discard, r.pipe)
	r.pipe.Close()
}

func (r *relay) waitForQuiet() { _ = r.pipe.SetReadDeadline(time.Now().Add(quietTime)) }

func (r *relay) hasEnded() bool {
	select {
	case <-r.ended:
		return true
	default:
		return false
	}
}
