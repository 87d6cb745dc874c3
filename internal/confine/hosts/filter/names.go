package filter

import (
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"

	"picket/internal/base/lazy"
	"picket/internal/confine/hosts"
)

// The made-up addresses are 198.18.128.0/17, of a range that is kept for benchmarks.
const (
	firstStandIn = 198<<24 | 18<<16 | 128<<8
	standIns     = 1 << 15
)

const (
	dnsPort    = 53
	maxMessage = 1 << 16
)

// ownProxy is where a command whose calls are reported finds the supervisor's proxy. No name gets its address.
func ownProxy() netip.AddrPort { return netip.AddrPortFrom(standIn(0), 3128) }

func standIn(number int) netip.Addr {
	var bytes [4]byte
	binary.BigEndian.PutUint32(bytes[:], uint32(firstStandIn+number))
	return netip.AddrFrom4(bytes)
}

// standInPrefix holds the made-up addresses in their IPv6 form, which ends in the four bytes of the other.
func standInPrefix() netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom16([16]byte{0xfd, 'p', 'i', 'c', 'k', 'e', 't'}), 96)
}

// hasOnlyIPv6 is true of a machine on which clients ask for no IPv4 address.
var hasOnlyIPv6 = sync.OnceValue(func() bool {
	own := slices.DeleteFunc(hosts.OwnAddresses(), netip.Addr.IsLoopback)
	return len(own) > 0 && !slices.ContainsFunc(own, netip.Addr.Is4)
})

// names gives each name an address that stands in for it. When they run out, the oldest is used again.
type names struct {
	mutex     sync.Mutex
	addresses map[string]netip.Addr
	names     map[netip.Addr]string
	count     int
}

func (n *names) addressOf(name string) netip.Addr {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if address, ok := n.addresses[name]; ok {
		return address
	}
	if n.addresses == nil {
		n.addresses = map[string]netip.Addr{}
		n.names = map[netip.Addr]string{}
	}
	address := standIn(1 + n.count%(standIns-1))
	n.count++
	delete(n.addresses, n.names[address])
	n.addresses[name] = address
	n.names[address] = name
	return address
}

// hostAt returns the name that an address stands in for, or else the address.
func (n *names) hostAt(address netip.Addr) string {
	if standInPrefix().Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if name, ok := n.names[address]; ok {
		return name
	}
	return address.String()
}

var hostName = lazy.NewRegexp(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// normalHost returns a host as it is judged, or nothing if the text is none.
func normalHost(text string) string {
	const maxName = 253
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Unmap().WithZone("").String()
	}
	name := strings.ToLower(strings.TrimSuffix(text, "."))
	if len(name) > maxName || !hostName.MatchString(name) {
		return ""
	}
	if strings.HasSuffix(name, "."+hosts.Localhost) {
		return hosts.Localhost
	}
	return name
}

// answer replies to a DNS query from this table alone. It returns nil for what is no query.
func (n *names) answer(query []byte) []byte {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil || header.Response {
		return nil
	}
	question, err := parser.Question()
	if err != nil {
		return nil
	}
	reply := dnsmessage.Message{Questions: []dnsmessage.Question{question}}
	reply.ID = header.ID
	reply.Response = true
	reply.Authoritative = true
	reply.RecursionDesired = header.RecursionDesired
	reply.RecursionAvailable = true

	name := normalHost(question.Name.String())
	if name == "" || leadsNowhere(name) || question.Type == dnsmessage.TypePTR {
		reply.RCode = dnsmessage.RCodeNameError
	} else if question.Type == dnsmessage.TypeA || question.Type == dnsmessage.TypeAAAA && hasOnlyIPv6() {
		reply.Answers = []dnsmessage.Resource{n.record(question, name)}
	}
	packed, _ := reply.Pack() // the client then hears nothing
	return packed
}

func (n *names) record(question dnsmessage.Question, name string) dnsmessage.Resource {
	const seconds = 60
	address, isLocal := localAddressOf(name)
	long := netip.IPv6Loopback().As16()
	if !isLocal {
		address = n.addressOf(name)
		long = standInPrefix().Addr().As16()
		copy(long[12:], address.AsSlice())
	}
	record := dnsmessage.Resource{
		Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: seconds},
		Body:   &dnsmessage.AResource{A: address.As4()},
	}
	if question.Type == dnsmessage.TypeAAAA {
		record.Body = &dnsmessage.AAAAResource{AAAA: long}
	}
	return record
}

// serveUDP answers each query from the address that it was sent to.
func (n *names) serveUDP(conn *net.UDPConn) {
	query := make([]byte, maxMessage)
	arrival := make([]byte, 128)
	for {
		size, arrivalSize, _, client, err := conn.ReadMsgUDPAddrPort(query, arrival)
		if err != nil {
			return
		}
		reply := n.answer(query[:size])
		if reply != nil {
			_, _, _ = conn.WriteMsgUDPAddrPort(reply, arrival[:arrivalSize], client) // it may have given up
		}
	}
}

func (n *names) serveTCP(conn net.Conn) {
	for {
		var size uint16
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		query := make([]byte, size)
		if _, err := io.ReadFull(conn, query); err != nil {
			return
		}
		reply := n.answer(query)
		framed := append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...)
		if _, err := conn.Write(framed); err != nil {
			return
		}
	}
}
