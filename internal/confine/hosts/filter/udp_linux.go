package filter

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"golang.org/x/sys/unix"

	"picket/internal/confine/backend"
	"picket/internal/confine/plan"
	"picket/internal/confine/trap"
)

// socketsAhead is how many UDP sockets are made at a time.
const socketsAhead = 64

// udpSockets reach only the name server and each other. They last as long as this process.
type udpSockets struct {
	making  sync.Mutex
	network backend.SealedNetwork // made for the first socket

	mutex sync.Mutex
	spare map[int][]int // by family
}

// giveUDPSocket answers a call of socket.
func (w *watcher) giveUDPSocket(call *trap.Call) {
	family := int(int32(call.Arg(0)))
	flags := call.Arg(1)
	give := func(socket int) {
		defer unix.Close(socket)
		_ = unix.SetNonblock(socket, flags&unix.SOCK_NONBLOCK != 0) // any socket can be
		call.EndWithFile(socket, flags&unix.SOCK_CLOEXEC != 0)
	}
	if socket, ok := w.supervisor.udp.take(family); ok {
		give(socket)
		return
	}
	w.slow.Go(func() {
		socket, err := w.supervisor.makeUDPSocket(w.command, family)
		switch {
		case err == nil:
			give(socket)
		case errors.Is(err, unix.EAFNOSUPPORT):
			call.End(unix.EAFNOSUPPORT)
		default:
			w.note(fmt.Sprintf("Names cannot be looked up in the sandbox: %v.", err))
			call.End(unix.ENOBUFS)
		}
	})
}

func (u *udpSockets) take(family int) (socket int, ok bool) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	spare := u.spare[family]
	if len(spare) == 0 {
		return 0, false
	}
	u.spare[family] = spare[1:]
	return spare[0], true
}

func (u *udpSockets) keep(family int, sockets []int) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if u.spare == nil {
		u.spare = map[int][]int{}
	}
	u.spare[family] = sockets
}

func (s *Supervisor) makeUDPSocket(c *plan.Command, family int) (int, error) {
	s.udp.making.Lock()
	defer s.udp.making.Unlock()
	if socket, ok := s.udp.take(family); ok {
		return socket, nil
	}
	if s.udp.network == nil {
		network, err := s.backend.SealNetwork(&c.Profile, c.Env["PATH"])
		if err != nil {
			return 0, err
		}
		if err := s.serveNames(network); err != nil {
			network.Close()
			return 0, err
		}
		s.udp.network = network
	}
	sockets, err := s.udp.network.UDPSockets(family, socketsAhead)
	if err != nil {
		return 0, err
	}
	s.udp.keep(family, sockets[1:])
	return sockets[0], nil
}

func (s *Supervisor) serveNames(network backend.SealedNetwork) error {
	socket, err := network.NameServer()
	if err != nil {
		return err
	}
	defer socket.Close()
	conn, err := net.FilePacketConn(socket)
	if err != nil {
		return err
	}
	context.AfterFunc(s.ctx, func() { conn.Close() })
	go s.names.serveUDP(conn.(*net.UDPConn))
	return nil
}
