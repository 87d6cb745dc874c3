package renames

import (
	"errors"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"picket/internal/confine/trap"
)

// Where the network is filtered, the supervisor has the one listener that the kernel allows. A process then
// subscribes to the renames of what it starts, by a rename of no paths at all, which returns a socket.
// Each message on it holds two paths, and is answered with an [outcome].

const (
	maxSubscribers = 256
	// maxDepth bounds the search for a subscriber among a process's ancestors.
	maxDepth = 64
)

// Relay is the supervisor's side, for one listener. The zero value is ready.
type Relay struct {
	mutex       sync.Mutex
	subscribers map[int]*subscriber // by process
}

type subscriber struct {
	socket   *os.File
	turn     sync.Mutex
	outcomes chan outcome // closed when the subscriber has ended
}

// Serve answers a rename. What may take time, it passes to later, which runs it on another goroutine.
func (r *Relay) Serve(call *trap.Call, later func(func())) {
	_, fromArg, toArg := trap.Rename()
	switch {
	case call.Arg(fromArg) == 0 && call.Arg(toArg) == 0:
		r.subscribe(call)
	case r.count() == 0:
		call.Continue()
	default:
		later(func() { r.pass(call).answer(call) })
	}
}

// Close ends the wait for every answer.
func (r *Relay) Close() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, s := range r.subscribers {
		s.socket.Close()
	}
}

func (r *Relay) count() int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return len(r.subscribers)
}

func (r *Relay) subscribe(call *trap.Call) {
	process, _ := trap.Family(call.Thread())
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.subscribers[process] != nil || len(r.subscribers) >= maxSubscribers {
		call.End(unix.EBUSY)
		return
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		call.End(unix.EMFILE)
		return
	}
	defer unix.Close(pair[1])
	s := &subscriber{socket: os.NewFile(uintptr(pair[0]), "renames"), outcomes: make(chan outcome, 1)}
	if r.subscribers == nil {
		r.subscribers = map[int]*subscriber{}
	}
	r.subscribers[process] = s
	go r.readOutcomes(process, s)
	call.EndWithFile(pair[1], true)
}

func (r *Relay) readOutcomes(process int, s *subscriber) {
	for {
		var message [1]byte
		if _, err := s.socket.Read(message[:]); err != nil {
			break
		}
		select {
		case s.outcomes <- outcome(message[0]):
		default: // nothing was asked
		}
	}
	close(s.outcomes)
	s.socket.Close()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.subscribers, process)
}

func (r *Relay) pass(call *trap.Call) outcome {
	s := r.nearestAbove(call.Thread())
	if s == nil {
		return letThrough
	}
	from, to, ok := pathsOf(call)
	if !ok {
		return letThrough
	}
	s.turn.Lock()
	defer s.turn.Unlock()
	if _, err := s.socket.WriteString(from + "\x00" + to); err != nil {
		return letThrough
	}
	return <-s.outcomes
}

func (r *Relay) nearestAbove(thread int) *subscriber {
	for range maxDepth {
		_, parent := trap.Family(thread)
		if parent == 0 || parent == os.Getpid() {
			break
		}
		r.mutex.Lock()
		s := r.subscribers[parent]
		r.mutex.Unlock()
		if s != nil {
			return s
		}
		thread = parent
	}
	return nil
}

// subscription is the socket of a confined process that has subscribed.
type subscription int

func (s subscription) serve(handle Handler, stop int) {
	defer unix.Close(int(s))
	message := make([]byte, 4*unix.PathMax+1) // each path may follow the working folder's
	for {
		waited := []unix.PollFd{{Fd: int32(s), Events: unix.POLLIN}, {Fd: int32(stop), Events: unix.POLLIN}}
		if _, err := unix.Poll(waited, -1); errors.Is(err, unix.EINTR) {
			continue
		}
		if waited[1].Revents != 0 {
			return
		}
		n, _ := unix.Read(int(s), message)
		if n <= 0 {
			return
		}
		from, to, _ := strings.Cut(string(message[:n]), "\x00")
		_, _ = unix.Write(int(s), []byte{byte(decide(handle, from, to))}) // else the next read ends it
	}
}

// leaveTo has nothing to do, since the supervisor lets the renames through that nobody subscribes to.
func (subscription) leaveTo(string) error { return nil }
