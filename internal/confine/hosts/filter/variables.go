package filter

import (
	"cmp"
	"strings"

	"picket/internal/confine/hosts"
	"picket/internal/confine/profile"
)

// variables lead the clients that heed a proxy to the supervisor's, where they need one or the user has one.
// The user's own stays out of reach, and its password out of sight.
func (t *Ticket) variables() map[string]string {
	byProxy := t.filtering.How == profile.FilterByProxy
	lacksUDP := t.supervisor.backend.Traits().NoUDP
	if !byProxy && !lacksUDP && !t.route.HasProxy() {
		return nil
	}
	given := t.command.Env
	proxy := cmp.Or(t.filtering.Proxy, ownProxy().String())
	env := map[string]string{"NODE_USE_ENV_PROXY": given["NODE_USE_ENV_PROXY"]}
	for _, name := range hosts.ProxyVariables() {
		env[name] = "http://" + proxy
	}
	// The user's exceptions are heeded on the way out.
	env["no_proxy"] = "localhost,127.0.0.1,::1,0.0.0.0"
	env["NO_PROXY"] = env["no_proxy"]
	if lacksUDP {
		// glibc then asks over TCP, and first for the name as it stands.
		env["RES_OPTIONS"] = strings.TrimSpace(given["RES_OPTIONS"] + " use-vc ndots:0")
	}
	if byProxy {
		env["NODE_USE_ENV_PROXY"] = "1"
	}
	return env
}
