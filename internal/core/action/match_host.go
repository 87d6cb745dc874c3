package action

import (
	"fmt"
	"net/netip"
	"strings"
)

// HostPattern matches connect actions: "example.com", "*.example.com" for any
// name below it, an address or a range such as "10.0.0.0/8", or "*" for every host.
type HostPattern struct {
	name   string
	below  bool
	prefix netip.Prefix
}

// ParseHostPattern compiles a pattern.
func ParseHostPattern(text string) (*HostPattern, error) {
	if text == "*" {
		return &HostPattern{below: true}, nil
	}
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return &HostPattern{prefix: prefix}, nil
	}
	name, below := strings.CutPrefix(text, "*.")
	if name == "" || HostOf(name) != name || strings.ContainsAny(name, "* {") {
		const advice = "write example.com or *.example.com, with no scheme, port or path"
		return nil, fmt.Errorf("%q is not a host; %s", text, advice)
	}
	return &HostPattern{name: CanonicalHost(name), below: below}, nil
}

// Match reports whether the action connects to such a host. Only "*" matches a
// host of which nothing is known.
func (p *HostPattern) Match(a *Action) bool {
	switch {
	case a.Kind != Connect:
		return false
	case p.prefix.IsValid():
		address, err := netip.ParseAddr(a.Host)
		return err == nil && p.prefix.Contains(address)
	case p.below:
		return p.name == "" || strings.HasSuffix(a.Host, "."+p.name)
	}
	return a.Host == p.name
}

// Covers is like Match, for a host that is fully known.
func (p *HostPattern) Covers(a *Action) bool {
	namesEveryHost := p.below && p.name == ""
	return p.Match(a) && (namesEveryHost || !a.Traits.Has(Unresolved))
}
