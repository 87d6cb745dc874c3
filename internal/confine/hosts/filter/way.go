package filter

import (
	"context"
	"io"
	"net"
	"net/netip"

	"picket/internal/confine/hosts"
)

// way says what becomes of a connection that is not refused. The zero value leads to its host.
type way struct {
	// serve takes the connection over in the supervisor.
	serve func(context.Context, net.Conn)
}

// findWay has a connection judged. An error is a refusal, of which the command's result tells.
func (t *Ticket) findWay(ctx context.Context, to hosts.Connection) (way, error) {
	inspected := way{serve: func(ctx context.Context, conn net.Conn) { t.downloads.Serve(ctx, conn, to, t.decide) }}
	if t.downloads.IsProxy(to.Host, to.Port) {
		return t.supervisor.names.withSOCKS(inspected), nil
	}
	if t.isProxy(ctx, to) {
		own := way{serve: func(ctx context.Context, conn net.Conn) { t.serveProxy(ctx, conn, to.Program) }}
		return t.supervisor.names.withSOCKS(own), nil
	}
	if err := t.checkUnasked(ctx, to); err != nil {
		t.noteIfForbidden(err)
		return way{}, err
	}
	grant := hosts.Grant{Reach: hosts.Everything}
	if to.Host != hosts.Localhost || t.route.Controls(to.Port) {
		t.downloads.Prepare(ctx, to, t.decide)
		var err error
		if grant, err = t.decide(ctx, to); err != nil {
			return way{}, err
		}
	}
	if grant.Reach == hosts.Downloads || t.downloads.Intercepts(to.Host, to.Port) {
		return inspected, nil
	}
	return way{}, nil
}

// isProxy is true of the user's proxy too, which a client's own settings may name. It gets the supervisor's.
func (t *Ticket) isProxy(ctx context.Context, to hosts.Connection) bool {
	return to.Address() == ownProxy().String() || t.route.IsProxy(ctx, to.Host, to.Port)
}

// checkUnasked refuses, with no lookup, what no answer would open.
func (t *Ticket) checkUnasked(ctx context.Context, to hosts.Connection) error {
	address, _ := netip.ParseAddr(to.Host)
	if to.Host == hosts.Localhost {
		address = loopback()
	}
	if !address.IsValid() {
		return nil // a name, whose addresses are checked once it is allowed
	}
	return t.route.Check(ctx, netip.AddrPortFrom(address, uint16(to.Port)))
}

func loopback() netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 0, 1}) }

// connectionTo describes a connection to a normal host.
func connectionTo(host string, port int, program string) hosts.Connection {
	if address, err := netip.ParseAddr(host); err == nil && hosts.IsLocal(address) {
		host = hosts.Localhost
	}
	return hosts.Connection{Host: host, Port: port, Program: program}
}

// splice copies both ways until both have ended, and closes the server's connection.
func splice(ctx context.Context, client, server net.Conn) {
	defer server.Close()
	defer context.AfterFunc(ctx, func() { server.Close() })()
	pass := func(to, from net.Conn) {
		if _, err := io.Copy(to, from); err != nil {
			to.Close()
			from.Close()
			return
		}
		_ = hosts.CloseWrite(to) // it may be gone
	}
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		pass(server, client)
	}()
	pass(client, server)
	<-sent
}

// takeOver runs a way's server, and closes the connection when that returns or the context ends.
func (w way) takeOver(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	w.serve(ctx, conn)
}
