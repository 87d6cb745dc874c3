package openshell

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"picket/internal/policy"
)

// The paths of the image that deploy/openshell/Dockerfile builds.
const (
	sandboxHome  = "/sandbox"
	nodeBinary   = "/usr/local/bin/node"
	picketBinary = "/usr/local/bin/picket"
)

// Registration is the table for the gateway's configuration. caFile may be empty.
func Registration(gateway *policy.OpenShell, server *url.URL, caFile string) string {
	// The timeout outlasts a silent database, so that this too gives a denial and not a failure.
	text := fmt.Sprintf(`[[openshell.supervisor.middleware]]
name = %q
grpc_endpoint = %q
audience = %q
max_payload_bytes = %d
timeout = "25s"
`, gateway.Name, "https://"+server.Host, audience(gateway), policy.OpenShellMaxBody)
	if caFile != "" {
		text += fmt.Sprintf("tls_ca_cert_path = %q\n", caFile)
	}
	return text
}

// SandboxPolicy lets Pi post to the upstreams through the middleware, and lets
// Picket reach its server. The server's host must not be an upstream's.
func SandboxPolicy(gateway *policy.OpenShell, server *url.URL, upstreams []*url.URL) string {
	var hosts []string
	var endpoints strings.Builder
	for _, upstream := range upstreams {
		if host := fmt.Sprintf("%q", upstream.Hostname()); !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
		fmt.Fprintf(&endpoints, `      - host: %q
        port: %s
        protocol: rest
        enforcement: enforce
        rules:
          - allow: { method: POST, path: %q }
`, upstream.Hostname(), portOf(upstream), strings.TrimRight(upstream.EscapedPath(), "/")+"/**")
	}
	return fmt.Sprintf(`version: 1
filesystem_policy:
  include_workdir: true
  read_only: [/bin, /usr, /lib, /etc, /proc, /dev/urandom]
  read_write: [%s, /tmp, /dev/null]
process:
  run_as_user: sandbox
  run_as_group: sandbox
network_middlewares:
  picket:
    middleware: %q
    order: 0 # before any stage that changes a request
    on_error: fail_closed
    endpoints:
      include: [%s]
network_policies:
  providers:
    endpoints:
%s    binaries:
      - path: %s
  picket_server:
    endpoints:
      - host: %q
        port: %s
        tls: skip # Picket checks the server's certificate itself
    binaries:
      - path: %s
`, sandboxHome, gateway.Name, strings.Join(hosts, ", "), &endpoints, nodeBinary, server.Hostname(), portOf(server),
		picketBinary)
}

func portOf(address *url.URL) string { return cmp.Or(address.Port(), "443") }
