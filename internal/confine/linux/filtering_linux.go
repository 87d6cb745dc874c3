package linux

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"sync"
	"unsafe"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
	"picket/internal/confine/trap"
)

// A filtered command's calls of connect are reported to the supervisor, which connects the socket itself.
// Landlock denies the command's own, so that nothing is gained by changing a call that was let through.

// listenerFlags keep a signal from ending a call that the supervisor has begun to answer.
const listenerFlags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV

// Yama's limits on looking into another process.
const (
	ptraceNeedsCapability = "2"
	ptraceOff             = "3"
)

// trapObstacle says why connections cannot be caught here, if they cannot.
var trapObstacle = sync.OnceValue(func() error {
	if landlockABI() < abiTCP {
		return errors.New("the kernel has no Landlock of version 4 or later, which came with Linux 6.7")
	}
	if ptraceScope() == ptraceOff {
		return errors.New("kernel.yama.ptrace_scope is 3")
	}
	if err := tryLookingIn(); err != nil {
		return err
	}
	return onOwnThread(tryListening)
})

func ptraceScope() string {
	text, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // missing without Yama
	return strings.TrimSpace(string(text))
}

// tryLookingIn makes, on this process, the calls that the supervisor makes on a command.
func tryLookingIn() error {
	process, err := unix.PidfdOpen(os.Getpid(), 0)
	if err != nil {
		return fmt.Errorf("pidfd_open is refused (%w)", err)
	}
	defer unix.Close(process)
	copied, err := unix.PidfdGetfd(process, process, 0)
	if err != nil {
		return fmt.Errorf("pidfd_getfd is refused (%w), as in a container without CAP_SYS_PTRACE", err)
	}
	unix.Close(copied)
	var from, to byte
	local := []unix.Iovec{{Base: &to, Len: 1}}
	remote := []unix.RemoteIovec{{Base: uintptr(unsafe.Pointer(&from)), Len: 1}}
	if _, err := unix.ProcessVMReadv(os.Getpid(), local, remote, 0); err != nil {
		return fmt.Errorf("process_vm_readv is refused (%w)", err)
	}
	return nil
}

func tryListening() error {
	filter, err := assemble(allow())
	if err != nil {
		return err
	}
	listener, err := trap.Listen(filter.program(), listenerFlags)
	if errors.Is(err, unix.EBUSY) {
		return errors.New("another program already watches system calls, as WSL does with mirrored networking")
	}
	if err != nil {
		return fmt.Errorf("seccomp cannot report system calls (%w)", err)
	}
	listener.Close()
	return nil
}

// filteringOf returns how a plan's command is to be filtered, if at all.
func filteringOf(p *plan.Plan) (profile.Filtering, error) {
	if !p.Filtered() {
		return "", nil
	}
	if p.Command.Filtering == nil || p.Command.Filtering.How == "" {
		return "", errors.New("the command's network is to be filtered, but nothing would judge its connections")
	}
	return p.Command.Filtering.How, nil
}

// deniedConnections returns the rights that Landlock withholds from a filtered command.
func deniedConnections(how profile.Filtering) landlock.AccessNetSet {
	if how == profile.FilterConnections {
		return ll.AccessNetConnectTCP
	}
	return 0
}

// applyFilter returns the listener to which the filter reports connections, if it does.
func (s *script) applyFilter(c confinement) (listener register) {
	if !c.reports {
		s.loadFilter(c.filter)
		return 0
	}
	s.purpose = "have connections reported"
	return s.add(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, listenerFlags, address(s, c.filter.program()))
}

// loadReporting filters the calling thread, and sends the listener to the supervisor.
func (f seccompFilter) loadReporting(p *plan.Plan, supervisor *os.File) error {
	listener, err := trap.Listen(f.program(), listenerFlags)
	if err != nil {
		return fmt.Errorf("cannot have connections reported: %w", err)
	}
	defer listener.Close()
	ticket := []byte(p.Command.Filtering.Ticket)
	return unix.Sendmsg(int(supervisor.Fd()), ticket, unix.UnixRights(int(listener)), nil, unix.MSG_NOSIGNAL)
}

// openProxy sends the supervisor a socket that listens in the script's closed network.
func (s *script) openProxy(p *plan.Plan, supervisor *os.File) {
	at, err := netip.ParseAddrPort(p.Command.Filtering.Proxy)
	if err != nil || !at.Addr().Is4() {
		s.err = fmt.Errorf("%q is no address for a proxy", p.Command.Filtering.Proxy)
		return
	}
	s.purpose = "open the sandbox's proxy"
	socket := s.add(unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	// An earlier attempt to start the command has left its own.
	s.add(unix.SYS_SETSOCKOPT, socket, unix.SOL_SOCKET, unix.SO_REUSEPORT, address(s, new(int32(1))), 4)
	s.bindSocket(socket, at)
	s.add(unix.SYS_LISTEN, socket, unix.SOMAXCONN)
	s.send(supervisor, p.Command.Filtering.Ticket, socket)
}

func (s *script) bindSocket(socket register, at netip.AddrPort) {
	raw := &unix.RawSockaddrInet4{Family: unix.AF_INET, Addr: at.Addr().As4()}
	*(*[2]byte)(unsafe.Pointer(&raw.Port)) = [2]byte{byte(at.Port() >> 8), byte(at.Port())}
	s.add(unix.SYS_BIND, socket, address(s, raw), unix.SizeofSockaddrInet4)
}

// send passes the descriptors that earlier calls returned over a Unix socket.
func (s *script) send(to *os.File, text string, files ...register) {
	s.sendFrom(to.Fd(), &unix.Iovec{Base: unsafe.StringData(text), Len: uint64(len(text))}, files...)
}

func (s *script) sendFrom(to uintptr, data *unix.Iovec, files ...register) {
	rights := unix.UnixRights(make([]int, len(files))...)
	for i, file := range files {
		s.storeResult(file, (*int32)(unsafe.Pointer(&rights[unix.CmsgLen(4*i)])))
	}
	message := &unix.Msghdr{Iov: data, Iovlen: 1, Control: &rights[0], Controllen: uint64(len(rights))}
	s.add(unix.SYS_SENDMSG, to, address(s, message), unix.MSG_NOSIGNAL)
}
