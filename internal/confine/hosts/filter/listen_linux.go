package filter

import (
	"errors"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"picket/internal/confine/hosts"
	"picket/internal/confine/trap"
)

const loopbackIndex = 1

// listen keeps a command's servers to loopback where anybody on the internet could fetch from them.
// Elsewhere they stay open to the local network, by which a browser reaches a server in a container.
func (w *watcher) listen(call *trap.Call) {
	if !slices.ContainsFunc(hosts.OwnAddresses(), isPublic) {
		call.Continue()
		return
	}
	fd, err := call.File(int(int32(call.Arg(0))))
	if err != nil {
		call.End(unix.EBADF)
		return
	}
	// A call that was let through could be made on another socket than the one that was looked at.
	s, isTCP := asTCPSocket(fd)
	if isTCP {
		err = w.keepToLoopback(s)
	}
	if err == nil {
		err = unix.Listen(fd, int(int32(call.Arg(1))))
	}
	unix.Close(fd)
	errno, _ := errors.AsType[unix.Errno](err)
	call.End(errno)
}

// keepToLoopback binds a socket to that interface, which takes a capability to undo.
func (w *watcher) keepToLoopback(s socket) error {
	bound, err := unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX)
	if err != nil || bound == loopbackIndex {
		return err
	}
	own, _ := s.ownAddress() // only the note depends on it
	if !own.Addr().IsLoopback() {
		w.note("This machine has a public address, so a server in the sandbox can be reached only on loopback.")
	}
	return unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX, loopbackIndex)
}

// isPublic leaves IPv6 out, since most machines behind a home router's firewall have such an address.
func isPublic(address netip.Addr) bool {
	if !address.Is4() || !address.IsGlobalUnicast() || address.IsPrivate() {
		return false
	}
	// Carriers and VPNs use these as private ranges.
	for _, shared := range []string{"100.64.0.0/10", "198.18.0.0/15"} {
		if netip.MustParsePrefix(shared).Contains(address) {
			return false
		}
	}
	return true
}
