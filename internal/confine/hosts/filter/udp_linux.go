package filter

import (
	"context"
	"errors"
	"fmt"
	"net"

	"golang.org/x/sys/unix"

	"picket/internal/confine/backend"
	"picket/internal/confine/plan"
	"picket/internal/confine/trap"
)

// giveUDPSocket answers a call of socket with one that reaches only the name server and others of its kind.
func (t *Ticket) giveUDPSocket(call *trap.Call) {
	family := int(int32(call.Arg(0)))
	flags := call.Arg(1)
	socket, err := t.supervisor.sealedSocket(t.command, family)
	if errors.Is(err, unix.EAFNOSUPPORT) {
		call.End(unix.EAFNOSUPPORT)
		return
	}
	if err != nil {
		t.note(fmt.Sprintf("Names cannot be looked up in the sandbox: %v.", err))
		call.End(unix.ENOBUFS)
		return
	}
	defer unix.Close(socket)
	_ = unix.SetNonblock(socket, flags&unix.SOCK_NONBLOCK != 0) // any socket can be
	call.EndWithFile(socket, flags&unix.SOCK_CLOEXEC != 0)
}

func (s *Supervisor) sealedSocket(c *plan.Command, family int) (int, error) {
	s.sealing.Lock()
	defer s.sealing.Unlock()
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	if s.sealed == nil {
		sealed, err := s.backend.SealNetwork(&c.Profile, c.Env["PATH"])
		if err != nil {
			return 0, err
		}
		if err := s.serveNames(sealed); err != nil {
			sealed.Close()
			return 0, err
		}
		s.sealed = sealed
	}
	return s.sealed.UDPSocket(family)
}

func (s *Supervisor) serveNames(sealed backend.SealedNetwork) error {
	socket, err := sealed.NameServer()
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
