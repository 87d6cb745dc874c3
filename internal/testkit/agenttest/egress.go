package agenttest

import (
	"fmt"

	"picket/internal/testkit/porttest"
)

// FreeAddress returns a loopback address on which nothing listens, kept for this world.
func (w *World) FreeAddress() string {
	w.t.Helper()
	return porttest.Reserve(w.t).String()
}

// ProviderTables is the policy that sends every scripted provider through the
// egress. keySource is a line such as key_file = "...".
func ProviderTables(upstream, keySource string) (tables string) {
	for _, format := range Formats() {
		name := providerPrefix + string(format)
		tables += fmt.Sprintf("[[provider]]\nname = %q\nupstream = %q\n%s\n", name, upstream, keySource)
	}
	return tables
}
