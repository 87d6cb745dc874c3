package runner

import (
	"errors"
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
	pass := func(data []byte) {
		send(data)
		r.tail = r.tail[max(0, len(r.tail)-tailBytes):]
		r.tail = append(r.tail, data...)
	}
	for {
		if r.hasEnded() && !r.stopped.Load() {
			r.waitForQuiet()
		}
		n, err := r.pipe.Read(buffer)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			r.passWaiting(buffer, pass)
		}
		if err != nil {
			break
		}
		pass(buffer[:n])
	}
	<-r.ended
}

// passWaiting takes what the pipe holds. Go heeds a deadline before it reads, so a stall would lose that.
func (r *relay) passWaiting(buffer []byte, pass func(data []byte)) {
	const largestPipe = 1 << 20
	raw, err := r.pipe.SyscallConn()
	for left := largestPipe; err == nil && left > 0; {
		n := 0
		err = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buffer) }) // it does not block
		if n <= 0 {
			return
		}
		pass(buffer[:n])
		left -= n
	}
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
