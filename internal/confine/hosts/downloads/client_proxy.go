package downloads

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"picket/internal/confine/hosts"
	"picket/internal/confine/hosts/known"
)

// IsProxy reports whether a host and port are those of a proxy that a package client's own settings name.
// [Proxy.Serve] stands in for it, and has each host that is asked for judged.
func (p *Proxy) IsProxy(host string, port int) bool { return p.clientsProxy(host, port) != nil }

func (p *Proxy) clientsProxy(host string, port int) *url.URL {
	for _, proxy := range p.hosts.Settings().Proxies {
		if known.Port(proxy) != port {
			continue
		}
		if known.IsAt(proxy, host, port) || hosts.IsThisMachine(host) && hosts.IsThisMachine(proxy.Hostname()) {
			return proxy
		}
	}
	return nil
}

// routeThrough returns the same route each time, so that its connections are kept.
func (p *Proxy) routeThrough(proxy *url.URL) *hosts.Route {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.detours[proxy] == nil {
		p.detours[proxy] = hosts.NewRoute(p.command.Profile.Filter, map[string]string{"all_proxy": proxy.String()})
	}
	return p.detours[proxy]
}

func (v visit) standInFor(proxy *url.URL, client net.Conn) {
	v.way = v.routeThrough(proxy)
	serveHTTP(client, http.HandlerFunc(v.serveAsProxy))
}

func (v visit) serveAsProxy(out http.ResponseWriter, r *http.Request) {
	v.to.Host = known.HostName(r.URL.Hostname())
	v.to.Port = known.Port(r.URL)
	if !isHost(v.to.Host) {
		refuse(out, errors.New("the request names no host"))
		return
	}
	if v.IsProxy(v.to.Host, v.to.Port) || v.route.IsProxy(v.ctx, v.to.Host, v.to.Port) {
		refuse(out, errors.New("a proxy of the user's is out of the sandbox's reach"))
		return
	}
	if v.holdsKnownValue(r.URL.Host) != "" {
		refuse(out, errors.New("the name of the host holds a secret"))
		return
	}
	v.Prepare(v.ctx, v.to, v.judge)
	grant, err := v.judge(v.ctx, v.to)
	if err != nil {
		refuse(out, err)
		return
	}
	if r.Method != http.MethodConnect {
		v.ServeHTTP(out, r)
		return
	}
	conn, buffers, err := http.NewResponseController(out).Hijack()
	if err != nil {
		return
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n") // a failure shows at the next read
	client := &peekedConn{conn, buffers.Reader}
	if grant.Reach == hosts.Everything && !v.Intercepts(v.to.Host, v.to.Port) {
		v.relay(client)
	} else {
		v.serve(client)
	}
}

// isHost reports whether a text has only the characters of a name or an address, and no more than a name may.
func isHost(text string) bool {
	const longestName = 253
	const characters = "abcdefghijklmnopqrstuvwxyz0123456789.-_:"
	return text != "" && len(text) <= longestName && strings.Trim(text, characters) == ""
}
