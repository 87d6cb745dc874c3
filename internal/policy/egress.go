package policy

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"picket/internal/core/receipt"
	"picket/internal/policy/wire"
)

const (
	defaultListen   = "127.0.0.1:8788"
	defaultLifetime = time.Minute
)

// The name of Picket's own egress in a receipt, and its path on a server.
const (
	OwnEgress    = "picket-egress"
	ServerEgress = "/egress"
)

// Egress is what the user's file says about providers, and about who signs and
// verifies requests to them. The zero value has none.
type Egress struct {
	Providers []Provider
	Server    Server
	Signer    *Signer // nil if this machine signs

	listen, url string
	lifetime    time.Duration
}

// Provider is an upstream whose key Picket holds. Exactly one of KeyFile,
// KeyCommand and KeyEnv is set, or none under a [Signer].
type Provider struct {
	Name       string
	Upstream   string // without a final slash
	KeyFile    string // absolute
	KeyCommand string
	KeyEnv     string
	KeyHeader  string   // empty for the one that is usual in the request's format
	Headers    []string // forwarded besides the usual ones
}

// Wire is the address of the user's wire as it stands now.
func (p *Policy) Wire() wire.Address { return wire.Load(p.where.Dirs) }

// Listen is the address that the egress binds.
func (e *Egress) Listen() string { return cmp.Or(e.listen, defaultListen) }

// URL is where agents reach the egress, without a final slash.
func (e *Egress) URL() string {
	address, _ := netip.ParseAddrPort(e.Listen()) // checked when loaded
	if address.Addr().IsUnspecified() {
		address = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), address.Port())
	}
	return cmp.Or(e.url, "http://"+address.String())
}

// Direct reports whether requests go straight to the provider, past no egress.
func (e *Egress) Direct() bool { return e.Signer != nil && e.Signer.OpenShell }

// BaseURL is where an agent sends a provider's requests.
func (e *Egress) BaseURL(provider *Provider) string {
	if e.Direct() {
		return provider.Upstream
	}
	return e.URL() + "/" + provider.Name
}

// Target returns where a request that an agent sends to address goes from this
// machine. The error is a [receipt.Reason].
func (e *Egress) Target(address string) (*url.URL, error) {
	if e.Direct() {
		return Direct(address)
	}
	_, target, err := e.Resolve(strings.TrimPrefix(address, e.URL()))
	return target, err
}

// Direct parses a provider's own address. The error is [receipt.ProviderUnknown].
func Direct(address string) (*url.URL, error) {
	target, err := url.Parse(address)
	if err != nil || !isWebAddress(target) {
		return nil, receipt.ProviderUnknown
	}
	return target, nil
}

// isWebAddress reports whether a URL is HTTP or HTTPS, with a host and no login.
func isWebAddress(address *url.URL) bool {
	isHTTP := address.Scheme == "https" || address.Scheme == "http"
	return isHTTP && address.Hostname() != "" && address.User == nil
}

// Lifetime is how long a receipt is good for.
func (e *Egress) Lifetime() time.Duration { return cmp.Or(e.lifetime, defaultLifetime) }

// Resolve turns what follows the egress's URL, such as /openai/responses, into
// the URL at the provider. It drops a key in the query. The error is a [receipt.Reason].
func (e *Egress) Resolve(requestURI string) (*Provider, *url.URL, error) {
	for i, provider := range e.Providers {
		rest, found := strings.CutPrefix(requestURI, "/"+provider.Name+"/")
		if !found {
			continue
		}
		// Anthropic's client adds a /v1 of its own, also where a provider has several formats under one.
		if e.Signer == nil && strings.HasSuffix(provider.Upstream, "/v1") {
			rest = strings.TrimPrefix(rest, "v1/")
		}
		target, err := url.Parse(provider.Upstream + "/" + rest)
		if err != nil {
			return nil, nil, receipt.RouteUnknown
		}
		target.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(target.RawQuery, "&"), isCredential), "&")
		return &e.Providers[i], target, nil
	}
	return nil, nil, receipt.ProviderUnknown
}

// KeyFor returns the provider whose key is meant for a base URL, or nil.
func (e *Egress) KeyFor(baseURL string) *Provider {
	root := func(address string) string { return strings.TrimSuffix(strings.TrimRight(address, "/"), "/v1") }
	i := slices.IndexFunc(e.Providers, func(p Provider) bool { return root(p.Upstream) == root(baseURL) })
	if i < 0 || e.Signer != nil {
		return nil
	}
	return &e.Providers[i]
}

func isCredential(parameter string) bool {
	name, _, _ := strings.Cut(parameter, "=")
	name, err := url.QueryUnescape(name)
	credentials := []string{"key", "api_key", "api-key", "apikey", "access_token"}
	return err != nil || slices.Contains(credentials, strings.ToLower(name))
}
