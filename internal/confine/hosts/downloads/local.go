package downloads

import (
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
			return known.Port(index.URL) == port && hosts.IsThisMachine(index.URL.Hostname())
		}
		return index.IsAt(host, port) && index.HasLogin()
	})
}

// meantBy returns the host that a client means. A connection to this machine shows only in its requests by
// which of the machine's names it was made.
func (v visit) meantBy(name string) string {
	if v.to.Host != hosts.Localhost || !hosts.IsThisMachine(name) {
		return v.to.Host
	}
	name = known.HostName(name)
	// A command can make up any name under localhost, which would then be looked up.
	if strings.HasSuffix(name, "."+hosts.Localhost) && !v.hosts.Has(name, v.to.Port) {
		return v.to.Host
	}
	return name
}
