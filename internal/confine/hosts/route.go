package hosts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"

	"picket/internal/confine/profile"
)

// ErrForbidden marks an address that no answer of the person opens.
var ErrForbidden = errors.New("out of the sandbox's reach")

const (
	dnsPort     = 53
	dialTimeout = 30 * time.Second
)

// localNameServices are the ports of DNS over TLS and LLMNR, on which this machine may look names up for others.
var localNameServices = []int{853, 5355}

// metadataAddresses are those of clouds' metadata services that are not link-local.
var metadataAddresses = []string{"fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254", "100.100.100.200", "168.63.129.16"}

// Route is the way out for one command's allowed connections: through the user's proxy where they have one,
// and never to an address that is out of reach.
type Route struct {
	filter   *profile.Filter
	proxies  []*url.URL
	proxyFor func(*url.URL) (*url.URL, error)
}

// NewRoute takes the user's proxy from the variables that the command was given.
func NewRoute(filter *profile.Filter, env map[string]string) *Route {
	variable := func(name string) string { return cmp.Or(env[name], env[strings.ToUpper(name)]) }
	config := httpproxy.Config{
		HTTPProxy:  cmp.Or(variable("http_proxy"), variable("all_proxy")),
		HTTPSProxy: cmp.Or(variable("https_proxy"), variable("all_proxy")),
		NoProxy:    variable("no_proxy"),
	}
	r := &Route{filter: filter, proxyFor: config.ProxyFunc()}
	for _, name := range ProxyVariables() {
		proxy := parseProxy(env[name])
		if proxy != nil {
			r.proxies = append(r.proxies, proxy)
		}
	}
	return r
}

// ProxyVariables lists the variables that name a proxy.
func ProxyVariables() []string {
	return []string{"http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"}
}

func parseProxy(text string) *url.URL {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	proxy, err := url.Parse(text)
	if err != nil || proxy.Hostname() == "" {
		return nil
	}
	return proxy
}

func proxyPort(proxy *url.URL) int {
	if port, err := strconv.Atoi(proxy.Port()); err == nil {
		return port
	}
	switch proxy.Scheme {
	case "http":
		return 80
	case "https":
		return 443
	}
	return 1080
}

// IsProxy reports whether a host and port are those of a proxy of the user's, under any of its names.
func (r *Route) IsProxy(ctx context.Context, host string, port int) bool {
	address, _ := netip.ParseAddr(host)
	for _, proxy := range r.proxies {
		if proxyPort(proxy) != port {
			continue
		}
		if strings.EqualFold(proxy.Hostname(), host) {
			return true
		}
		isLocal := host == Localhost || IsLocal(address)
		if !isLocal && !address.IsValid() {
			continue
		}
		found, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", proxy.Hostname()) // then nobody reaches it
		isSame := func(other netip.Addr) bool { return other.Unmap() == address || isLocal && IsLocal(other) }
		if slices.ContainsFunc(found, isSame) {
			return true
		}
	}
	return false
}

// Check returns an error that wraps [ErrForbidden] for an address that is out of reach, whatever was allowed.
func (r *Route) Check(ctx context.Context, to netip.AddrPort) error {
	address := to.Addr().Unmap().WithZone("")
	port := int(to.Port())
	forbid := func(what string) error { return fmt.Errorf("%s is %s, which is %w", to, what, ErrForbidden) }
	switch {
	case address.IsLinkLocalUnicast() || isMetadata(address):
		return forbid("a link-local or metadata address")
	case port == dnsPort || slices.Contains(localNameServices, port) && IsLocal(address):
		return forbid("a name service")
	case slices.Contains(r.filter.Barred, port) && IsLocal(address):
		return forbid("a port of Picket's own")
	case r.IsProxy(ctx, address.String(), port):
		return forbid("the user's proxy")
	}
	return nil
}

func isMetadata(address netip.Addr) bool {
	return !address.IsLoopback() && slices.Contains(metadataAddresses, address.String())
}

// CheckHost is [Route.Check] for where a host has turned out to be. An answer about another
// machine does not open a port that controls something on this one.
func (r *Route) CheckHost(ctx context.Context, host string, to netip.AddrPort) error {
	if host != Localhost && r.Controls(int(to.Port())) && IsLocal(to.Addr()) {
		return fmt.Errorf("%s leads to the control port %s, which is %w under that name", host, to, ErrForbidden)
	}
	return r.Check(ctx, to)
}

// Controls reports whether a port of this machine asks.
func (r *Route) Controls(port int) bool { return slices.Contains(r.filter.Judged, port) }

// Dial connects to host:port with no proxy, unless the address that it finds is out of reach.
func (r *Route) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address) // the dialer reports a bad one
	dialer := net.Dialer{Timeout: dialTimeout}
	dialer.ControlContext = func(ctx context.Context, _, found string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(found)
		if err != nil {
			return err
		}
		return r.CheckHost(ctx, host, to)
	}
	return dialer.DialContext(ctx, network, address)
}

// Proxy returns the user's proxy for a URL, or nil.
func (r *Route) Proxy(target *url.URL) (*url.URL, error) { return r.proxyFor(target) }

// RoundTripper sends requests by this route. The transport gives the other settings, such as the roots to trust.
func (r *Route) RoundTripper(settings *http.Transport) http.RoundTripper {
	direct := settings.Clone()
	direct.Proxy = nil
	direct.DialContext = r.Dial
	proxied := settings.Clone()
	proxied.Proxy = func(request *http.Request) (*url.URL, error) { return r.Proxy(request.URL) }
	proxied.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	return &roundTripper{route: r, direct: direct, proxied: proxied}
}

type roundTripper struct {
	route           *Route
	direct, proxied *http.Transport
}

func (t *roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	proxy, err := t.route.Proxy(request.URL)
	if err != nil {
		return nil, err
	}
	if proxy == nil {
		return t.direct.RoundTrip(request)
	}
	if address, err := netip.ParseAddr(request.URL.Hostname()); err == nil {
		if err := t.route.Check(request.Context(), netip.AddrPortFrom(address, 0)); err != nil {
			return nil, err
		}
	}
	return t.proxied.RoundTrip(request)
}

// CloseIdleConnections is what an [http.Client] looks for.
func (t *roundTripper) CloseIdleConnections() {
	t.direct.CloseIdleConnections()
	t.proxied.CloseIdleConnections()
}
