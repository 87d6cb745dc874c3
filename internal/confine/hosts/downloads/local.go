package downloads

import (
	"net/netip"
	"os"
	"slices"
	"strings"

	"picket/internal/confine/hosts"
	"picket/internal/confine/hosts/known"
)

// Intercepts reports whether a connection must be served whatever its grant. That is so for an index
// whose login has to be added, and for one on this machine, through which a command could publish.
func (p *Proxy) Intercepts(host string, port int) bool {
	isLocal := known.HostName(host) == hosts.Localhost
	return slices.ContainsFunc(p.hosts.Settings().Indexes, func(index known.Index) bool {
		if isLocal {
			return known.Port(index.URL) == port && p.isLocal(index.URL.Hostname())
		}
		return index.IsAt(host, port) && index.HasLogin()
	})
}

// isLocal reports whether a name leads to this machine, without asking a name server.
func (p *Proxy) isLocal(name string) bool {
	name = known.HostName(name)
	return name == hosts.Localhost || slices.Contains(p.localNames(), name)
}

// meantBy returns the host that a client means. A connection to this machine shows only in its requests by
// which of the machine's names it was made.
func (v visit) meantBy(name string) string {
	if v.to.Host == hosts.Localhost && v.isLocal(name) {
		return known.HostName(name)
	}
	return v.to.Host
}

func readLocalNames() []string {
	own, _ := os.Hostname()
	names := []string{known.HostName(own)}
	table, _ := os.ReadFile("/etc/hosts") // without one, there are no further names
	for line := range strings.Lines(strings.ToLower(string(table))) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		if address, err := netip.ParseAddr(words[0]); err == nil && address.IsLoopback() {
			names = append(names, words[1:]...)
		}
	}
	return names
}
