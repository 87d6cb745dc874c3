package filter

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"picket/internal/confine/hosts"
)

// leadsNowhere is true of the names about which a question would be idle. Tests use the reserved ones to see a
// lookup fail, and Google's libraries probe for a metadata service, which no answer opens.
func leadsNowhere(name string) bool {
	return strings.HasSuffix(name, ".invalid") || name == "metadata.google.internal"
}

// lookUpOwnName waits only briefly, since other queries wait for it.
var lookUpOwnName = sync.OnceValue(func() []netip.Addr {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	found, _ := net.DefaultResolver.LookupNetIP(ctx, "ip4", hosts.OwnName()) // often only the C library knows it
	return found
})

// localAddressOf returns the real address of a name of this machine's, since servers listen on it.
func localAddressOf(name string) (address netip.Addr, isLocal bool) {
	if name == hosts.Localhost {
		return loopback(), true
	}
	if listed := hosts.Listed(name); listed.Is4() && hosts.IsLocal(listed) {
		return listed, true
	}
	if name != hosts.OwnName() {
		return address, false
	}
	found := lookUpOwnName()
	if i := slices.IndexFunc(found, hosts.IsLocal); i >= 0 {
		return found[i].Unmap(), true
	}
	return loopback(), len(found) == 0
}
