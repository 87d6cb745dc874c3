package filter

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"picket/internal/confine/handoff/git/renames"
	"picket/internal/confine/hosts"
	"picket/internal/confine/trap"
)

const (
	// shortcutLife is how long a name's address is used without a new lookup.
	shortcutLife = 30 * time.Second
	// addressPatience is how long one of a host's addresses is waited for, if there is another to try.
	addressPatience = 2 * time.Second
)

// watcher answers the calls of one start of a command, and of all that it starts.
type watcher struct {
	*Ticket
	ctx     context.Context //nolint:containedctx // it ends with the last of those processes
	slow    sync.WaitGroup  // of the calls that are answered on goroutines of their own
	renames renames.Relay

	shortcutsMutex sync.Mutex
	shortcuts      map[target]shortcut
}

// target is what a command connects to, as it is judged.
type target struct {
	host string
	port uint16
}

// shortcut is where an allowed connection went, so that the next can follow at once.
type shortcut struct {
	address netip.AddrPort
	until   time.Time
}

func (t *Ticket) watch(listener trap.Listener, stop int) {
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.supervisor.ctx)
	w := &watcher{Ticket: t, ctx: ctx, shortcuts: map[target]shortcut{}}
	listener.Serve(stop, w.answer)
	cancel()
	w.renames.Close()
	w.slow.Wait()
	t.downloads.Close()
}

// answer must not wait for anything, since the command's other calls wait for it.
func (w *watcher) answer(call *trap.Call) {
	switch call.Number() {
	case unix.SYS_CONNECT:
		w.connect(call)
	case unix.SYS_LISTEN:
		w.slow.Go(func() { w.listen(call) })
	case unix.SYS_IOCTL:
		w.slow.Go(func() { describeInterfaces(call) })
	case unix.SYS_SOCKET:
		w.giveUDPSocket(call)
	default:
		w.renames.Serve(call, w.slow.Go)
	}
}

func (w *watcher) connect(call *trap.Call) {
	asked, s, isTCP := takeTCPConnect(call)
	if !isTCP {
		call.Continue() // should it be one after all, Landlock refuses it
		return
	}
	to := target{w.supervisor.names.hostAt(asked.Addr()), asked.Port()}
	rest := func() unix.Errno { return w.judgeAndConnect(s, asked, to, call.Program()) }
	if address, ok := w.shortcutTo(to); ok && s.canReach(address) {
		errno, mustWait := s.begin(address)
		if !mustWait {
			s.close()
			call.End(errno)
			return
		}
		rest = func() unix.Errno { return s.finish(w.ctx, address) }
	}
	w.slow.Go(func() {
		errno := rest()
		s.close()
		call.End(errno)
	})
}

func (w *watcher) shortcutTo(to target) (netip.AddrPort, bool) {
	w.shortcutsMutex.Lock()
	defer w.shortcutsMutex.Unlock()
	found, ok := w.shortcuts[to]
	return found.address, ok && time.Now().Before(found.until)
}

func (w *watcher) keepShortcut(to target, address netip.AddrPort) {
	w.shortcutsMutex.Lock()
	defer w.shortcutsMutex.Unlock()
	if len(w.shortcuts) >= maxRulings {
		clear(w.shortcuts)
	}
	w.shortcuts[to] = shortcut{address, time.Now().Add(shortcutLife)}
}

func (w *watcher) judgeAndConnect(s socket, asked netip.AddrPort, to target, program string) unix.Errno {
	if !s.isUnconnected() {
		return s.progress()
	}
	if to.port == dnsPort { // whichever server was meant
		return w.relay(s, asked, way{serve: func(_ context.Context, c net.Conn) { w.supervisor.names.serveTCP(c) }})
	}
	connection := connectionTo(to.host, int(to.port), program)
	found, err := w.findWay(w.ctx, connection)
	if err != nil {
		return unix.EACCES
	}
	if found.serve != nil {
		return w.relay(s, asked, found)
	}
	if w.route.UsesProxy(connection.Address()) {
		return w.relayTo(s, asked, connection.Address(), w.route.Open)
	}
	addresses, err := w.lookUp(connection.Host, to)
	if err != nil {
		return w.errnoOf(err)
	}
	return w.connectToAny(s, asked, to, addresses)
}

// lookUp returns the addresses of an allowed host that are not out of reach, and at least one.
func (w *watcher) lookUp(judgedAs string, to target) ([]netip.AddrPort, error) {
	found, err := net.DefaultResolver.LookupNetIP(w.ctx, "ip", to.host)
	if err != nil {
		return nil, err
	}
	var addresses []netip.AddrPort
	var refusal error = unix.EHOSTUNREACH
	for _, ip := range found {
		address := netip.AddrPortFrom(ip.Unmap(), to.port)
		if err := w.route.CheckHost(w.ctx, judgedAs, address); err != nil {
			refusal = err
		} else {
			addresses = append(addresses, address)
		}
	}
	if addresses == nil {
		return nil, refusal
	}
	return addresses, nil
}

func (w *watcher) connectToAny(s socket, asked netip.AddrPort, to target, addresses []netip.AddrPort) unix.Errno {
	isOtherFamily := func(address netip.AddrPort) bool { return !s.canReach(address) }
	reachable := slices.DeleteFunc(slices.Clone(addresses), isOtherFamily)
	if len(addresses) == 1 && len(reachable) == 1 {
		w.keepShortcut(to, reachable[0])
		return s.connect(w.ctx, reachable[0])
	}
	var errno unix.Errno
	for _, address := range reachable {
		errno = s.try(w.ctx, address, addressPatience)
		if errno == 0 {
			w.keepShortcut(to, address)
			return 0
		}
	}
	if len(reachable) < len(addresses) || errno == unix.ETIMEDOUT {
		// The host may answer only over IPv6, or only slowly.
		whole := hosts.Connection{Host: to.host, Port: int(to.port)}
		return w.relayTo(s, asked, whole.Address(), func(ctx context.Context, address string) (net.Conn, error) {
			return w.route.Dial(ctx, "tcp", address)
		})
	}
	return errno
}

// relayTo connects from the supervisor, which then carries the data.
func (w *watcher) relayTo(
	s socket, asked netip.AddrPort, address string, open func(context.Context, string) (net.Conn, error),
) unix.Errno {
	server, err := open(w.ctx, address)
	if err != nil {
		return w.errnoOf(err)
	}
	errno := w.relay(s, asked, way{serve: func(ctx context.Context, client net.Conn) { splice(ctx, client, server) }})
	if errno != 0 {
		server.Close()
	}
	return errno
}

// relay connects the socket to the supervisor. What a command has sent is still passed on after its end.
func (w *watcher) relay(s socket, asked netip.AddrPort, found way) unix.Errno {
	conn, err := s.pair(w.ctx, asked.Addr().Is6())
	if err != nil {
		return w.errnoOf(err)
	}
	w.carry(found, conn)
	return 0
}

// errnoOf returns the error that the command's call is to end with.
func (w *watcher) errnoOf(err error) unix.Errno {
	if errors.Is(err, hosts.ErrForbidden) {
		w.noteIfForbidden(err)
		return unix.EACCES
	}
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return errno
	}
	if w.ctx.Err() == nil { // no error of connect says that a name is unknown, or what a proxy answered
		w.note("An allowed connection failed: " + err.Error() + ".")
	}
	return unix.EHOSTUNREACH
}
