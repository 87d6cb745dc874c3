package filter

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"strconv"

	"picket/internal/confine/hosts"
)

// The numbers of SOCKS 5, from RFC 1928.
const (
	socksVersion = 5
	socksNoLogin = 0
	socksConnect = 1

	socksIPv4 = 1
	socksName = 3
	socksIPv6 = 4

	socksSucceeded  = 0
	socksNotAllowed = 2
)

// withSOCKS lets a client speak SOCKS 5 to an HTTP proxy that stands in for the user's.
func (n *names) withSOCKS(proxy way) way {
	return way{serve: func(ctx context.Context, conn net.Conn) {
		reader := bufio.NewReader(conn)
		first, err := reader.Peek(1)
		if err != nil {
			return
		}
		isSOCKS := first[0] == socksVersion
		client := hosts.Buffered(conn, reader)
		if isSOCKS {
			n.serveSOCKS(ctx, client, proxy)
		} else {
			proxy.serve(ctx, client)
		}
	}}
}

// serveSOCKS ignores a failed write, which shows at the next read.
func (n *names) serveSOCKS(ctx context.Context, client net.Conn, proxy way) {
	reply := func(code byte) { _, _ = client.Write([]byte{socksVersion, code, 0, socksIPv4, 0, 0, 0, 0, 0, 0}) }
	message := socksReader{from: client}
	message.bytes(1)  // the version
	message.counted() // the ways to log in
	_, _ = client.Write([]byte{socksVersion, socksNoLogin})
	address, err := n.readSOCKSTarget(&message)
	if err != nil {
		reply(socksNotAllowed)
		return
	}
	near, far := net.Pipe()
	defer near.Close()
	go proxy.takeOver(ctx, far)
	rest, err := hosts.AskForTunnel(near, nil, address)
	if err != nil {
		reply(socksNotAllowed)
		return
	}
	reply(socksSucceeded)
	splice(ctx, client, hosts.Buffered(near, rest))
}

func (n *names) readSOCKSTarget(message *socksReader) (address string, err error) {
	head := message.bytes(4)
	command := head[1]
	var host string
	switch kind := head[3]; kind {
	case socksIPv4:
		host = n.hostAt(netip.AddrFrom4([4]byte(message.bytes(net.IPv4len))))
	case socksIPv6:
		host = n.hostAt(netip.AddrFrom16([16]byte(message.bytes(net.IPv6len))).Unmap())
	case socksName:
		host = normalHost(string(message.counted()))
	}
	port := binary.BigEndian.Uint16(message.bytes(2))
	if command != socksConnect || host == "" {
		return "", errors.ErrUnsupported
	}
	return net.JoinHostPort(host, strconv.Itoa(int(port))), message.err
}

// socksReader keeps its first error, and gives zeros from then on.
type socksReader struct {
	from io.Reader
	err  error
}

func (r *socksReader) bytes(count int) []byte {
	data := make([]byte, count)
	if r.err == nil {
		_, r.err = io.ReadFull(r.from, data)
	}
	return data
}

// counted reads a length, and that many bytes.
func (r *socksReader) counted() []byte { return r.bytes(int(r.bytes(1)[0])) }
