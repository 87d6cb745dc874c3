package hosts

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"time"

	"golang.org/x/net/proxy"
)

const httpsPort = "443"

// Open connects to host:port, through the user's proxy if they have one for it. Many proxies
// tunnel only to the port of HTTPS, so for any other it then tries without.
func (r *Route) Open(ctx context.Context, address string) (net.Conn, error) {
	through, err := r.Proxy(&url.URL{Scheme: "https", Host: address})
	if err != nil {
		return nil, err
	}
	if through == nil {
		return r.Dial(ctx, "tcp", address)
	}
	if bare, err := netip.ParseAddrPort(address); err == nil {
		if err := r.Check(ctx, bare); err != nil {
			return nil, err
		}
	}
	conn, err := tunnel(ctx, through, address)
	_, port, _ := net.SplitHostPort(address)
	if err != nil && port != httpsPort {
		return r.Dial(ctx, "tcp", address)
	}
	return conn, err
}

// UsesProxy reports whether [Route.Open] would try the user's proxy.
func (r *Route) UsesProxy(address string) bool {
	through, err := r.Proxy(&url.URL{Scheme: "https", Host: address})
	return through != nil || err != nil
}

// HasProxy reports whether the user has any.
func (r *Route) HasProxy() bool { return len(r.proxies) > 0 }

func tunnel(ctx context.Context, through *url.URL, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if through.Scheme != "http" && through.Scheme != "https" {
		return socksTunnel(ctx, through, address)
	}
	at := net.JoinHostPort(through.Hostname(), strconv.Itoa(proxyPort(through)))
	dial := (&net.Dialer{}).DialContext
	if through.Scheme == "https" {
		dial = (&tls.Dialer{}).DialContext
	}
	conn, err := dial(ctx, "tcp", at)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	rest, err := AskForTunnel(conn, through.User, address)
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("the proxy %s: %w", at, err)
	}
	return Buffered(conn, rest), nil
}

func socksTunnel(ctx context.Context, through *url.URL, address string) (net.Conn, error) {
	dialer, err := proxy.FromURL(through, proxy.Direct)
	if err != nil {
		return nil, err
	}
	return dialer.(proxy.ContextDialer).DialContext(ctx, "tcp", address)
}

// AskForTunnel has the HTTP proxy at the other end connect to an address. The reader may hold the first data.
func AskForTunnel(conn net.Conn, login *url.Userinfo, address string) (rest *bufio.Reader, err error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address}
	request.Header = http.Header{}
	if login != nil {
		password, _ := login.Password()
		encoded := base64.StdEncoding.EncodeToString([]byte(login.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+encoded)
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	rest = bufio.NewReader(conn)
	response, err := http.ReadResponse(rest, request) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answers %d", response.StatusCode)
	}
	return rest, nil
}

// Buffered returns a connection that begins with what a reader has already taken from it.
func Buffered(conn net.Conn, reader *bufio.Reader) net.Conn {
	if reader.Buffered() == 0 {
		return conn // which the kernel can copy by itself
	}
	early, _ := reader.Peek(reader.Buffered()) // it is there
	return &bufferedConn{Conn: conn, early: early}
}

type bufferedConn struct {
	net.Conn
	early []byte
}

func (c *bufferedConn) Read(buffer []byte) (int, error) {
	if len(c.early) == 0 {
		return c.Conn.Read(buffer)
	}
	n := copy(buffer, c.early)
	c.early = c.early[n:]
	return n, nil
}

func (c *bufferedConn) CloseWrite() error { return CloseWrite(c.Conn) }

// CloseWrite tells the other side that no more will come. A connection that cannot be closed by half is closed.
func CloseWrite(conn net.Conn) error {
	if halves, ok := conn.(interface{ CloseWrite() error }); ok {
		return halves.CloseWrite()
	}
	return conn.Close()
}
