package egress

import (
	"bufio"
	"crypto/tls"
	"io"
	"net"
)

// tlsHandshake is the first byte of a TLS connection. No HTTP method starts with it.
const tlsHandshake = 0x16

// eitherListener takes TLS and plain connections on one port, since not every agent can be given a certificate.
type eitherListener struct {
	net.Listener
	config *tls.Config
}

func (l eitherListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &eitherConn{Conn: conn, config: l.config}, nil
}

// eitherConn finds out what it is at its first read, so that a silent client holds up no other.
type eitherConn struct {
	net.Conn
	config *tls.Config
	stream io.ReadWriter
}

func (c *eitherConn) Read(p []byte) (int, error) {
	if c.stream == nil {
		peeked := peekedConn{c.Conn, bufio.NewReader(c.Conn)}
		first, err := peeked.reader.Peek(1)
		if err != nil {
			return 0, err
		}
		c.stream = peeked
		if first[0] == tlsHandshake {
			c.stream = tls.Server(peeked, c.config)
		}
	}
	return c.stream.Read(p)
}

func (c *eitherConn) Write(p []byte) (int, error) {
	if c.stream == nil {
		return 0, net.ErrClosed
	}
	return c.stream.Write(p)
}

type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
