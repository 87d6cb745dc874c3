package downloads

import (
	"context"
	"crypto/tls"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"picket/internal/base/display"
	"picket/internal/confine/hosts"
	"picket/internal/confine/hosts/known"
	"picket/internal/confine/plan"
	"picket/internal/core/scan"
	"picket/internal/policy"
)

// maxNotes bounds what a command's downloads add to its result.
const maxNotes = 3

// Proxy serves the downloads of one command. It is safe for concurrent use.
type Proxy struct {
	command      *plan.Command
	route        *hosts.Route
	hosts        *known.Hosts
	trust        *trust
	dependencies *dependencies
	// scanner finds the known values as they stand at the command's first download.
	scanner func() (*scan.Scanner, error)

	// asking lets one question be open at a time, so that an answer serves the requests that wait.
	asking sync.Mutex
	opened map[string]bool // the addresses that may have more than downloads

	allowed sync.Map // the further hosts that the guard has allowed, as connections
	probes  sync.Map // a sync.Once for the address of each index that [Proxy.Prepare] asks

	mutex      sync.Mutex
	indexes    []known.Index             // nil when they must be looked up again
	detours    map[*url.URL]*hosts.Route // by a client's own proxy
	understood map[hosts.Connection]bool
	hangUps    map[hosts.Connection]*hangUp // nil once asked about
	transports map[transportKey]http.RoundTripper
	notes      []string
}

type transportKey struct {
	route      *hosts.Route
	unverified bool
}

func newProxy(c *plan.Command, route *hosts.Route, learnt *known.Hosts, trusted *trust, d *dependencies) *Proxy {
	findKnownValues := func() (*scan.Scanner, error) {
		base, err := scan.New(scan.Config{Key: []byte("no placeholder is shown")})
		if err != nil {
			return nil, err
		}
		return policy.WatchKnown(c.Profile.Project, c.Dir, c.Env).Scanner(base), nil
	}
	return &Proxy{
		command:      c,
		route:        route,
		hosts:        learnt,
		trust:        trusted,
		dependencies: d,
		scanner:      sync.OnceValues(findKnownValues),
		opened:       map[string]bool{},
		detours:      map[*url.URL]*hosts.Route{},
		understood:   map[hosts.Connection]bool{},
		hangUps:      map[hosts.Connection]*hangUp{},
		transports:   map[transportKey]http.RoundTripper{},
	}
}

// Notes returns a sentence for each download that failed for a reason that its client cannot name.
func (p *Proxy) Notes() []string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Clone(p.notes)
}

func (p *Proxy) note(text string) {
	text = display.Line(text)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.notes) < maxNotes && !slices.Contains(p.notes, text) {
		p.notes = append(p.notes, text)
	}
}

// Close drops the connections that are kept for later requests.
func (p *Proxy) Close() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, transport := range p.transports {
		(&http.Client{Transport: transport}).CloseIdleConnections()
	}
}

// transport verifies a host as the user's clients would.
func (p *Proxy) transport(route *hosts.Route, address *url.URL) http.RoundTripper {
	key := transportKey{route, slices.Contains(p.hosts.Settings().Unverified, known.HostName(address.Hostname()))}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.transports[key] == nil {
		p.transports[key] = route.RoundTripper(newTransport(&tls.Config{
			RootCAs:            p.trust.upstream(),
			InsecureSkipVerify: key.unverified,
		}))
	}
	return p.transports[key]
}

// indexesAt lists the indexes on an address's host and port.
func (p *Proxy) indexesAt(address *url.URL) (found []known.Index) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	isThere := func(index known.Index) bool { return index.IsAt(address.Hostname(), known.Port(address)) }
	// The guard may have heard from a client since.
	if !slices.ContainsFunc(p.indexes, isThere) {
		p.indexes = p.hosts.Indexes()
	}
	for _, index := range p.indexes {
		if isThere(index) {
			found = append(found, index)
		}
	}
	return found
}

// askUpload asks about something that is no download. A yes holds for the rest of the command.
func (p *Proxy) askUpload(ctx context.Context, to hosts.Connection, judge hosts.Judge, what string) error {
	p.asking.Lock()
	defer p.asking.Unlock()
	if p.opened[to.Address()] {
		return nil
	}
	to.Upload = what
	grant, err := judge(ctx, to)
	if err != nil {
		return err
	}
	if grant.Reach != hosts.Everything {
		return errOnlyDownloads
	}
	p.opened[to.Address()] = true
	return nil
}
