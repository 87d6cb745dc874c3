package hosts

import (
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
)

// IsLocal reports whether an address is this machine's.
func IsLocal(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	if address.IsLoopback() || address.IsUnspecified() {
		return true
	}
	return address.IsValid() && slices.Contains(OwnAddresses(), address)
}

// OwnAddresses lists the addresses of this machine's interfaces.
func OwnAddresses() []netip.Addr {
	var addresses []netip.Addr
	own, _ := net.InterfaceAddrs() // without them, each address counts as another machine's
	for _, address := range own {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			addresses = append(addresses, prefix.Addr())
		}
	}
	return addresses
}

// OwnName is this machine's, spelt as the host of a [Connection].
func OwnName() string {
	name, _ := os.Hostname() // without one, no name is its own
	return strings.ToLower(strings.TrimSuffix(name, "."))
}

// IsThisMachine reports whether a name or an address leads to this machine, without asking a name server.
func IsThisMachine(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return IsLocal(address)
	}
	name := strings.ToLower(strings.TrimSuffix(host, "."))
	if strings.HasSuffix("."+name, "."+Localhost) {
		return true
	}
	return name != "" && name == OwnName() || IsLocal(Listed(name))
}

// Listed returns the first address that the hosts file has for a name in lower case, or else the zero one.
func Listed(name string) netip.Addr {
	table, _ := os.ReadFile("/etc/hosts") // without one, there are no further names
	for line := range strings.Lines(strings.ToLower(string(table))) {
		if !strings.Contains(line, name) {
			continue
		}
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) == 0 || !slices.Contains(words[1:], name) {
			continue
		}
		address, _ := netip.ParseAddr(words[0])
		return address
	}
	return netip.Addr{}
}
