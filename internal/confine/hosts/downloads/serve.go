package downloads

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"picket/internal/confine/hosts"
)

const (
	tlsHandshake = 0x16
	// firstByteWait is how long a client may be silent before it is taken to wait for a greeting, as ssh's may.
	firstByteWait = 3 * time.Second
	// maxHeaderBytes leaves room for any login, and little for a document.
	maxHeaderBytes = 16 << 10
)

// What a connection is for, if it brings no request.
const (
	otherProtocol = "use a protocol other than HTTP"
	ownTLS        = "connect without Picket's certificate, so that downloads cannot be told from uploads"
)

var errOnlyDownloads = errors.New("this host is open for downloads only")

// visit is one connection of a command.
type visit struct {
	*Proxy
	// ctx outlasts a request, so that a client's own timeout does not close a dialog.
	ctx    context.Context
	to     hosts.Connection
	judge  hosts.Judge
	way    *hosts.Route
	scheme string
}

// Serve takes over a command's connection to a host, and returns once that or the context has ended.
func (p *Proxy) Serve(ctx context.Context, client net.Conn, to hosts.Connection, judge hosts.Judge) {
	defer client.Close()
	defer context.AfterFunc(ctx, func() { client.Close() })()
	v := visit{Proxy: p, ctx: ctx, to: to, judge: judge, way: p.route, scheme: "http"}
	if proxy := p.clientsProxy(to.Host, to.Port); proxy != nil {
		v.standInFor(proxy, client)
		return
	}
	v.serve(client)
}

func (v visit) serve(conn net.Conn) {
	client := &peekedConn{conn, bufio.NewReader(conn)}
	if !v.isWeb() {
		_ = client.SetReadDeadline(time.Now().Add(firstByteWait)) // without one, it waits as long as the client
	}
	first, err := client.reader.Peek(1)
	_ = client.SetReadDeadline(time.Time{})
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		v.serveOther(client)
	case err != nil:
	case first[0] == tlsHandshake:
		v.serveTLS(client)
	case startsRequest(client.reader):
		serveHTTP(client, v)
	default:
		v.serveOther(client)
	}
}

// isWeb reports whether a silent client may be keeping a connection for later.
func (v visit) isWeb() bool {
	isUsual := v.to.Port == 80 || v.to.Port == 443
	return isUsual || v.isUnderstood() || v.indexesAt(&url.URL{Host: v.to.Address()}) != nil
}

func startsRequest(reader *bufio.Reader) bool {
	start, _ := reader.Peek(reader.Buffered()) // it is there
	method, rest, _ := strings.Cut(string(start), " ")
	isWord := method != "" && strings.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
	return isWord && (strings.HasPrefix(rest, "/") || strings.HasPrefix(rest, "http"))
}

func (v visit) serveTLS(client net.Conn) {
	secure := tls.Server(client, &tls.Config{
		NextProtos: []string{"h2", "http/1.1"},
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			return v.trust.authority.certificateFor(v.meantBy(hello.ServerName))
		},
	})
	v.scheme = "https"
	began := time.Now()
	err := secure.HandshakeContext(v.ctx)
	if err == nil {
		serveHTTP(secure, v)
	}
	v.afterTLS(began, err)
}

// isUnderstood reports whether this program has sent the host a request in this command.
func (v visit) isUnderstood() bool {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return v.understood[v.to]
}

func (v visit) markUnderstood() {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	v.understood[v.to] = true
}

func (v visit) serveOther(client net.Conn) {
	if v.askUpload(v.ctx, v.to, v.judge, otherProtocol) == nil {
		v.relay(client)
	}
}

// relay passes bytes both ways, unread.
func (v visit) relay(client net.Conn) {
	host, err := v.way.Open(v.ctx, v.to.Address())
	if err != nil {
		v.note("The sandbox could not reach " + v.to.Host + ": " + err.Error())
		return
	}
	defer host.Close()
	go func() {
		_, _ = io.Copy(host, client) // each side learns of a failure as the end
		host.Close()
	}()
	_, _ = io.Copy(client, host)
}

// peekedConn reads again what has been looked at.
type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c *peekedConn) Read(buffer []byte) (int, error) { return c.reader.Read(buffer) }

// serveHTTP returns when the connection has ended, and each of its requests too.
func serveHTTP(client net.Conn, handler http.Handler) {
	listener := &singleListener{client: client, ended: make(chan struct{})}
	var requests sync.RWMutex
	server := &http.Server{
		Handler: http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			requests.RLock()
			defer requests.RUnlock()
			handler.ServeHTTP(out, r)
		}),
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       log.New(io.Discard, "", 0),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed || state == http.StateHijacked {
				close(listener.ended)
			}
		},
	}
	_ = server.Serve(listener) // it ends with the listener's error
	requests.Lock()
	defer requests.Unlock()
}

// singleListener gives a server one connection, and ends with it.
type singleListener struct {
	client   net.Conn
	accepted bool
	ended    chan struct{}
}

func (l *singleListener) Accept() (net.Conn, error) {
	if !l.accepted {
		l.accepted = true
		return l.client, nil
	}
	<-l.ended
	return nil, net.ErrClosed
}

func (l *singleListener) Close() error { return nil }

func (l *singleListener) Addr() net.Addr { return l.client.LocalAddr() }
