package pitest

import (
	"fmt"
	"net"
)

// FreeAddress returns a loopback address on which nothing listens just now.
func (w *World) FreeAddress() string {
	w.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	defer listener.Close()
	return listener.Addr().String()
}

// ProviderTables is the policy that sends every scripted provider through the
// egress. keySource is a line such as key_file = "...".
func ProviderTables(upstream, keySource string) (tables string) {
	for _, format := range Formats() {
		tables += fmt.Sprintf("[[provider]]\nname = %q\nupstream = %q\n%s\n", providerPrefix+string(format), upstream, keySource)
	}
	return tables
}
