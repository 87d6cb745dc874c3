package filter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"strconv"
	"time"

	"picket/internal/base/hint"
	"picket/internal/confine/hosts"
)

// proxy is an HTTP proxy that has each target judged.
type proxy struct {
	ticket  *Ticket
	ctx     context.Context //nolint:containedctx // a tunnel outlives its request
	program string
	onward  http.RoundTripper
}

// serveProxy returns when the client's connection is closed.
func (t *Ticket) serveProxy(ctx context.Context, client net.Conn, program string) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p := &proxy{ticket: t, ctx: ctx, program: program}
	p.onward = t.route.RoundTripper(&http.Transport{DisableCompression: true})
	defer (&http.Client{Transport: p.onward}).CloseIdleConnections()
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if p.serve(w, r) {
				cancel()
			}
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				cancel()
			}
		},
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	_ = server.Serve(&loneListener{next: client, address: client.LocalAddr(), ended: ctx.Done()})
}

// serve reports whether the connection was used up as a tunnel.
func (p *proxy) serve(w http.ResponseWriter, r *http.Request) (usedUp bool) {
	host := normalHost(r.URL.Hostname())
	port, err := strconv.ParseUint(cmp.Or(r.URL.Port(), "80"), 10, 16)
	isTunnel := r.Method == http.MethodConnect
	isUnderstood := isTunnel || r.URL.Scheme == "http"
	if host == "" || err != nil || !isUnderstood {
		http.Error(w, "This is Picket's proxy. It takes CONNECT, and requests for http URLs.", http.StatusBadRequest)
		return false
	}
	if address, isLocal := localAddressOf(host); isLocal {
		host = address.String()
	}
	to := connectionTo(host, int(port), p.program)
	found, err := p.ticket.findWay(r.Context(), to)
	if err != nil {
		http.Error(w, hint.Text(err), http.StatusForbidden)
		return false
	}
	if found.serve == nil && to.Host == hosts.Localhost && isFurtherAddress(host) {
		// The server may listen on that address alone, and the user's proxy would not find it.
		server, err := p.ticket.route.Dial(r.Context(), "tcp", net.JoinHostPort(host, strconv.Itoa(to.Port)))
		if err != nil {
			p.fail(w, err)
			return false
		}
		defer server.Close()
		found.serve = func(ctx context.Context, client net.Conn) { splice(ctx, client, server) }
	}
	if isTunnel {
		return p.tunnel(w, to, found)
	}
	p.forward(w, r, to, found)
	return r.Header.Get("Upgrade") != ""
}

// isFurtherAddress is true of an address of this machine's to which the name localhost does not lead.
func isFurtherAddress(host string) bool {
	address, _ := netip.ParseAddr(host)
	isUsual := address == loopback() || address == netip.IPv6Loopback()
	return !isUsual && !address.IsUnspecified()
}

func (p *proxy) tunnel(w http.ResponseWriter, to hosts.Connection, found way) (usedUp bool) {
	if found.serve == nil {
		server, err := p.ticket.route.Open(p.ctx, to.Address())
		if err != nil {
			p.fail(w, err)
			return false
		}
		defer server.Close()
		found.serve = func(ctx context.Context, client net.Conn) { splice(ctx, client, server) }
	}
	client, buffers, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return true
	}
	fmt.Fprint(client, "HTTP/1.1 200 Connection established\r\n\r\n")
	found.takeOver(p.ctx, hosts.Buffered(client, buffers.Reader))
	return true
}

func (p *proxy) forward(w http.ResponseWriter, r *http.Request, to hosts.Connection, found way) {
	transport := p.onward
	if found.serve != nil {
		dial := func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			go found.takeOver(p.ctx, far)
			return near, nil
		}
		transport = &http.Transport{DialContext: dial, DisableKeepAlives: true, DisableCompression: true}
	}
	forwarder := &httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL.Host = to.Address()
			request.Out.URL.RawQuery = request.In.URL.RawQuery // even if it is malformed
		},
		Transport:     transport,
		FlushInterval: -1,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { p.fail(w, err) },
		ErrorLog:      log.New(io.Discard, "", 0),
	}
	forwarder.ServeHTTP(w, r)
}

func (p *proxy) fail(w http.ResponseWriter, err error) {
	p.ticket.noteIfForbidden(err)
	status := http.StatusBadGateway
	if errors.Is(err, hosts.ErrForbidden) {
		status = http.StatusForbidden
	}
	http.Error(w, err.Error(), status)
}

// serveProxyAt serves a closed network, until the supervisor forgets the ticket.
func (t *Ticket) serveProxyAt(listener net.Listener) {
	context.AfterFunc(t.kept, func() { listener.Close() })
	asProxy := way{serve: func(ctx context.Context, client net.Conn) { t.serveProxy(ctx, client, "") }}
	for {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(10 * time.Millisecond) // out of files, until a connection ends
			continue
		}
		t.carry(asProxy, client)
	}
}

// loneListener accepts one connection that is already there.
type loneListener struct {
	next    net.Conn
	address net.Addr
	ended   <-chan struct{}
}

func (l *loneListener) Accept() (net.Conn, error) {
	conn := l.next
	l.next = nil
	if conn != nil {
		return conn, nil
	}
	<-l.ended
	return nil, net.ErrClosed
}

func (l *loneListener) Addr() net.Addr { return l.address }
func (*loneListener) Close() error     { return nil }
