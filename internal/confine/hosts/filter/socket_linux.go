package filter

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"picket/internal/confine/trap"
)

const (
	// pollTime is how soon a wait for a connection notices that nobody wants it any more.
	pollTime     = 200 * time.Millisecond
	pairPatience = 30 * time.Second
	// minimalInet6 is the size of a sockaddr_in6 without its scope, which the kernel also takes.
	minimalInet6 = 24
)

// socket is the supervisor's copy of a command's TCP socket.
type socket struct {
	fd     int
	isIPv6 bool
	flags  int // of the file, as the command set them
}

// takeTCPConnect copies a call's address and socket, so that the command can change neither once they are judged.
func takeTCPConnect(call *trap.Call) (asked netip.AddrPort, s socket, ok bool) {
	var raw [minimalInet6]byte
	size, err := call.Read(call.Arg(1), raw[:min(uint32(call.Arg(2)), minimalInet6)])
	if err != nil {
		return asked, s, false
	}
	asked = parseAddress(raw[:size])
	if !asked.IsValid() {
		return asked, s, false
	}
	fd, err := call.File(int(int32(call.Arg(0))))
	if err != nil {
		return asked, s, false
	}
	s, ok = asTCPSocket(fd)
	if !ok {
		unix.Close(fd)
	}
	return asked, s, ok
}

func asTCPSocket(fd int) (s socket, ok bool) {
	protocol, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PROTOCOL) // 0 for what is no socket
	if protocol != unix.IPPROTO_TCP {
		return s, false
	}
	family, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DOMAIN)
	flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0) // any open file has them
	s = socket{fd: fd, isIPv6: family == unix.AF_INET6, flags: flags}
	return s, s.isIPv6 || family == unix.AF_INET
}

// parseAddress reads a sockaddr. What is not of the internet gives an address that is not valid.
func parseAddress(raw []byte) netip.AddrPort {
	if len(raw) < unix.SizeofSockaddrInet4 {
		return netip.AddrPort{}
	}
	family := binary.NativeEndian.Uint16(raw)
	port := binary.BigEndian.Uint16(raw[2:])
	switch {
	case family == unix.AF_INET:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:])), port)
	case family == unix.AF_INET6 && len(raw) >= minimalInet6:
		return netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[8:])).Unmap(), port)
	}
	return netip.AddrPort{}
}

func (s socket) close() { unix.Close(s.fd) }

func (s socket) isBlocking() bool { return s.flags&unix.O_NONBLOCK == 0 }

func (s socket) canReach(address netip.AddrPort) bool { return s.isIPv6 || address.Addr().Is4() }

func (s socket) isUnconnected() bool {
	info, err := unix.GetsockoptTCPInfo(s.fd, unix.SOL_TCP, unix.TCP_INFO)
	return err != nil || info.State == unix.BPF_TCP_CLOSE
}

// progress answers a client that calls connect again to learn how its first call went. Nothing listens on port 0.
func (s socket) progress() unix.Errno { return s.connectOnce(netip.AddrPortFrom(loopback(), 0)) }

// connectOnce never waits, whatever the socket's mode.
func (s socket) connectOnce(address netip.AddrPort) unix.Errno {
	if s.isBlocking() {
		_, _ = unix.FcntlInt(uintptr(s.fd), unix.F_SETFL, s.flags|unix.O_NONBLOCK)
		defer unix.FcntlInt(uintptr(s.fd), unix.F_SETFL, s.flags) //nolint:errcheck // they were its flags
	}
	var to unix.Sockaddr
	if s.isIPv6 {
		to = &unix.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())}
	} else {
		to = &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	}
	errno, _ := errors.AsType[unix.Errno](unix.Connect(s.fd, to))
	return errno
}

func isUnderWay(errno unix.Errno) bool { return errno == unix.EINPROGRESS || errno == unix.EALREADY }

// begin does what connect would, up to where it would wait.
func (s socket) begin(address netip.AddrPort) (errno unix.Errno, mustWait bool) {
	errno = s.connectOnce(address)
	if !s.isBlocking() || !isUnderWay(errno) {
		return errno, false
	}
	errno = s.connectOnce(address) // on loopback it is done by now
	return errno, isUnderWay(errno)
}

// finish waits as a blocking connect would, which the socket's timeout for sending bounds.
func (s socket) finish(ctx context.Context, address netip.AddrPort) unix.Errno {
	timeout, err := unix.GetsockoptTimeval(s.fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO)
	if err == nil && timeout.Nano() > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(timeout.Nano()))
		defer cancel()
	}
	return s.await(ctx, address)
}

func (s socket) connect(ctx context.Context, address netip.AddrPort) unix.Errno {
	errno, mustWait := s.begin(address)
	if mustWait {
		return s.finish(ctx, address)
	}
	return errno
}

// await returns EINPROGRESS if the context ends first.
func (s socket) await(ctx context.Context, address netip.AddrPort) unix.Errno {
	for ctx.Err() == nil {
		waited := []unix.PollFd{{Fd: int32(s.fd), Events: unix.POLLOUT}}
		ready, _ := unix.Poll(waited, int(pollTime.Milliseconds()))
		if ready <= 0 {
			continue
		}
		errno := s.connectOnce(address)
		if !isUnderWay(errno) {
			return errno
		}
	}
	return unix.EINPROGRESS
}

// try waits for the connection whatever the socket's mode. If it fails, the socket can connect elsewhere.
func (s socket) try(ctx context.Context, address netip.AddrPort, patience time.Duration) unix.Errno {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	errno := s.connectOnce(address)
	if isUnderWay(errno) {
		errno = s.await(ctx, address)
	}
	if !isUnderWay(errno) {
		return errno
	}
	_ = unix.Shutdown(s.fd, unix.SHUT_RDWR)                         // which gives a connection up that is under way
	_, _ = unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_ERROR) // and leaves an error to be cleared
	return unix.ETIMEDOUT
}

// pair connects the socket to a listener of its own, and returns the other end.
func (s socket) pair(ctx context.Context, overIPv6 bool) (net.Conn, error) {
	at := loopback()
	if overIPv6 && s.isIPv6 {
		at = netip.IPv6Loopback()
	}
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(at, 0)))
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	port := listener.Addr().(*net.TCPAddr).AddrPort().Port()
	errno := s.try(ctx, netip.AddrPortFrom(at, port), pairPatience)
	if errno != 0 {
		return nil, errno
	}
	own, err := s.ownAddress()
	if err != nil {
		return nil, err
	}
	_ = listener.SetDeadline(time.Now().Add(pairPatience))
	for {
		conn, err := listener.AcceptTCP()
		if err != nil {
			return nil, err
		}
		peer := conn.RemoteAddr().(*net.TCPAddr).AddrPort()
		if peer.Addr().Unmap() == own.Addr() && peer.Port() == own.Port() {
			return conn, nil
		}
		conn.Close() // anybody on this machine can connect
	}
}

func (s socket) ownAddress() (netip.AddrPort, error) {
	name, err := unix.Getsockname(s.fd)
	switch name := name.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(name.Addr), uint16(name.Port)), nil
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(name.Addr).Unmap(), uint16(name.Port)), nil
	}
	return netip.AddrPort{}, errors.Join(err, unix.EAFNOSUPPORT)
}
