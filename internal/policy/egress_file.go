package policy

import (
	"cmp"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"picket/internal/base/tomlfile"
	"picket/internal/core/receipt"
)

type egressKeys struct {
	serverKeys
	Egress struct {
		Listen   *string `toml:"listen"`
		URL      *string `toml:"url"`
		Lifetime *string `toml:"receipt_lifetime"`
	} `toml:"egress"`
	Providers []writtenProvider `toml:"provider"`
}

type writtenProvider struct {
	Name       string   `toml:"name"`
	Upstream   string   `toml:"upstream"`
	KeyFile    string   `toml:"key_file"`
	KeyCommand string   `toml:"key_command"`
	KeyEnv     string   `toml:"key_env"`
	KeyHeader  string   `toml:"key_header"`
	Headers    []string `toml:"headers"`
}

// KeyVariables lists what key_env names in the user's file. It compiles no rule,
// since an agent's start waits for it. A file that does not decode is searched
// as text, so that a slip elsewhere in it does not hand the agent a key.
func KeyVariables(where Where) (names []string) {
	data, err := tomlfile.Read(where.userFile())
	if err != nil {
		return nil
	}
	var written document
	if _, err := tomlfile.Decode(where.userFile(), data, &written); err != nil {
		commentOrKey := regexp.MustCompile(`(?im)^\s*#.*|key_env\W*=[^\w\n]*(\w+)`)
		for _, match := range commentOrKey.FindAllSubmatch(data, -1) {
			names = append(names, string(match[1]))
		}
	}
	for _, provider := range written.Providers {
		names = append(names, provider.KeyEnv)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func (l *layer) applyEgress(p *Policy) error {
	if l.project {
		for _, table := range []string{"egress", "server", "openshell", "signer"} {
			l.ignore("["+table+"], which only the user's file sets", table)
		}
		l.ignore("[[provider]], which only the user's file sets", "provider")
		return nil
	}
	e := &p.Egress
	if err := l.applyOwnEgress(e); err != nil {
		return err
	}
	if err := cmp.Or(l.applySigner(e), l.applyServer(e)); err != nil {
		return err
	}
	return l.applyProviders(e)
}

func (l *layer) applyOwnEgress(e *Egress) (err error) {
	if listen := l.Egress.Listen; listen != nil {
		e.listen = strings.Replace(strings.TrimSpace(*listen), "localhost:", "127.0.0.1:", 1)
		if address, err := netip.ParseAddrPort(e.listen); err != nil || address.Port() == 0 {
			return l.Errorf([]any{"egress", "listen"}, "listen is not an IP address with a port").
				With("write it like %q", defaultListen)
		}
	}
	if l.Egress.URL != nil {
		if e.url, err = l.baseURL(*l.Egress.URL, "egress", "url"); err != nil {
			return err
		}
	}
	if err := l.duration(&e.lifetime, l.Egress.Lifetime, "egress", "receipt_lifetime"); err != nil {
		return err
	}
	if e.Lifetime() < time.Second || e.Lifetime() > receipt.MaxLifetime {
		return l.Errorf([]any{"egress", "receipt_lifetime"}, "receipt_lifetime is out of range").
			With(`write "1s" to "5m"`)
	}
	return nil
}

func (l *layer) applyProviders(e *Egress) error {
	for i, written := range l.Providers {
		provider := Provider(written)
		if slices.ContainsFunc(e.Providers, func(other Provider) bool { return other.Name == provider.Name }) {
			return l.Errorf([]any{"provider", i, "name"}, "there is already a provider %q", provider.Name).
				With("give each provider once")
		}
		if err := l.checkProvider(&provider, i, e.Signer); err != nil {
			return err
		}
		e.Providers = append(e.Providers, provider)
	}
	return nil
}

func (l *layer) checkProvider(p *Provider, i int, signer *Signer) (err error) {
	at := func(key string) []any { return []any{"provider", i, key} }
	if url.QueryEscape(p.Name) != p.Name || strings.Trim(p.Name, ".") == "" {
		return l.Errorf(at("name"), "the provider has no name that can stand in a URL").
			With(`write Pi's id for it, such as name = "openrouter"`)
	}
	if signer != nil && !signer.OpenShell {
		if p.Upstream != "" {
			return l.Errorf(at("upstream"), "under a [signer], the server knows the upstream").
				With("leave only the provider's name here")
		}
		p.Upstream = signer.URL + ServerEgress + "/" + p.Name
	}
	if p.Upstream, err = l.baseURL(p.Upstream, at("upstream")...); err != nil {
		return err
	}
	if isPublicAndClear(p.Upstream) {
		return l.Errorf(at("upstream"), "upstream would send the key over the internet in the clear").With("use https")
	}
	switch sources := p.keySources(); {
	case signer != nil && sources > 0:
		return l.Errorf([]any{"provider", i}, "under a [signer], the key of %q is not kept here", p.Name).
			With("remove key_file, key_command and key_env")
	case signer == nil && sources != 1:
		return l.Errorf([]any{"provider", i}, "provider %q needs exactly one source for its key", p.Name).
			With("set one of key_file, key_command and key_env")
	}
	p.KeyFile = l.filePath(p.KeyFile)
	return l.checkHeaders(p, i)
}

// isPublicAndClear reports whether a base URL is plain HTTP to a public IP address.
func isPublicAndClear(baseURL string) bool {
	parsed, _ := url.Parse(baseURL) // checked by [layer.baseURL]
	ip := net.ParseIP(parsed.Hostname())
	isPublic := ip != nil && !ip.IsLoopback() && !ip.IsPrivate()
	return parsed.Scheme == "http" && isPublic
}

func (p *Provider) keySources() (count int) {
	for _, source := range []string{p.KeyFile, p.KeyCommand, p.KeyEnv} {
		if source != "" {
			count++
		}
	}
	return count
}

func (l *layer) checkHeaders(p *Provider, i int) error {
	at := func(key string) []any { return []any{"provider", i, key} }
	if p.KeyHeader != "" && !httpguts.ValidHeaderFieldName(p.KeyHeader) {
		return l.Errorf(at("key_header"), "key_header is not the name of a header").With(`write it like "api-key"`)
	}
	p.KeyHeader = http.CanonicalHeaderKey(p.KeyHeader)
	for n, name := range p.Headers {
		p.Headers[n] = http.CanonicalHeaderKey(name)
		if !httpguts.ValidHeaderFieldName(name) {
			return l.Errorf(append(at("headers"), n), "this is not the name of a header").With(`write it like "x-team"`)
		}
	}
	return nil
}

// filePath starts a relative path at the policy's folder.
func (l *layer) filePath(path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		return filepath.Join(l.where.Dirs.User, rest)
	}
	if path != "" && !filepath.IsAbs(path) {
		return filepath.Join(filepath.Dir(l.report.Path), path)
	}
	return path
}

// baseURL never quotes text, which might hold a key.
func (l *layer) baseURL(text string, path ...any) (string, error) {
	parsed, err := url.Parse(strings.TrimRight(strings.TrimSpace(text), "/"))
	if err != nil || !isWebAddress(parsed) || strings.ContainsAny(text, "?#") {
		return "", l.Errorf(path, "%s is not a base URL", path[len(path)-1]).
			With(`write it like "https://openrouter.ai/api/v1", with no login and no query`)
	}
	// Spelt as clients will send it.
	usualPort := ":443"
	if parsed.Scheme == "http" {
		usualPort = ":80"
	}
	parsed.Host = strings.TrimSuffix(strings.ToLower(parsed.Host), usualPort)
	return parsed.String(), nil
}
