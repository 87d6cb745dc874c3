package wire

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"picket/internal/base/lazy"
)

// Route is one agent's way to one provider. Its base URL reads
//
//	http://127.0.0.1:PORT/picket/SEAL/AGENT/TERMS/https/api.example.com/v1/~
//
// The seal covers the rest, so nobody can lead the wire to an upstream of their own.
type Route struct {
	Agent    string
	Upstream string // the base URL that the agent would use, as it was written
	Written  bool   // it stood in the agent's settings, and goes back there
	Login    bool   // the person has asked for the wire under a subscription login
	// KeyMark, if set, tells the key that was in the environment together with Upstream.
	KeyMark string
}

// Link is a route as it stands in a base URL, which anybody may have edited.
type Link struct {
	Route
	Host, Seal string
}

const (
	termWritten = "written"
	termImplied = "implied"
	termLogin   = "login"
	termKey     = "k"
)

// The groups are the host, the seal, the agent, the terms, and the upstream's scheme and rest.
var linkSyntax = lazy.NewRegexp(
	`https?://(127\.0\.0\.1:\d+)/picket/([0-9a-f]{32})/([a-z0-9-]+)/([a-z0-9.]+)/(https?)/([^\s"'\\]+?)/~`)

// CanCarry reports whether an upstream can stand in a route. One with a login or a query cannot.
func CanCarry(upstream string) bool {
	parsed, err := url.Parse(upstream)
	if err != nil || parsed.Hostname() == "" {
		return false
	}
	isHTTP := strings.HasPrefix(upstream, "http://") || strings.HasPrefix(upstream, "https://")
	isPlain := !strings.ContainsAny(upstream, "@?#\"'\\ \t\r\n") && !strings.Contains(upstream, "/~")
	// A client would escape these in a path.
	return isHTTP && isPlain && !strings.ContainsFunc(upstream, func(r rune) bool { return r > '~' })
}

func (r Route) path() string {
	terms := termImplied
	if r.Written {
		terms = termWritten
	}
	if r.Login {
		terms += "." + termLogin
	}
	if r.KeyMark != "" {
		terms += "." + termKey + r.KeyMark
	}
	return r.Agent + "/" + terms + "/" + strings.Replace(r.Upstream, "://", "/", 1) + "/~"
}

func (a Address) sign(text string, size int) string {
	mac := hmac.New(sha256.New, []byte(a.Secret))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)[:size])
}

func (a Address) seal(route Route) string { return a.sign("route "+route.path(), 16) }

// Mark tells keys apart, and is no help in guessing one.
func (a Address) Mark(key string) string { return a.sign("key "+key, 4) }

// URL is the base URL that takes an agent along a route.
func (a Address) URL(route Route) string {
	return "http://" + a.Host() + "/picket/" + a.seal(route) + "/" + route.path()
}

// SecureURL is [Address.URL] for an agent that trusts the [CertificateFile].
func (a Address) SecureURL(route Route) string {
	return "https" + strings.TrimPrefix(a.URL(route), "http")
}

// Made reports whether a link is one that [Address.URL] returned.
func (a Address) Made(link Link) bool {
	return a.Exists() && link.Host == a.Host() && hmac.Equal([]byte(link.Seal), []byte(a.seal(link.Route)))
}

// Parse reads the link with which a URL starts, and returns what follows it.
func Parse(address string) (link Link, rest string, ok bool) {
	groups := linkSyntax.Compiled().FindStringSubmatch(address)
	if groups == nil || !strings.HasPrefix(address, groups[0]) {
		return Link{}, "", false
	}
	link = Link{Host: groups[1], Seal: groups[2]}
	link.Agent = groups[3]
	link.Upstream = groups[5] + "://" + groups[6]
	terms := strings.Split(groups[4], ".")
	link.Written = slices.Contains(terms, termWritten)
	link.Login = slices.Contains(terms, termLogin)
	if mark, marked := strings.CutPrefix(terms[len(terms)-1], termKey); marked {
		link.KeyMark = mark
	}
	return link, address[len(groups[0]):], true
}

// Unwrap puts its upstream in the place of each link in a text.
func Unwrap(text string) string {
	if !strings.Contains(text, "/picket/") {
		return text
	}
	return linkSyntax.Compiled().ReplaceAllString(text, "$5://$6")
}

// Client is what the wire must know of an agent's requests.
type Client struct {
	// SessionHeader has the id that the agent's hooks are told. ThreadHeader tells that session's subagents apart.
	SessionHeader, ThreadHeader string
	// RefusalStatus is one that the agent shows, and does not retry.
	RefusalStatus int
	// IsLogin reports whether a request carries a subscription login.
	IsLogin func(http.Header) bool
	// LoginHasOwnUpstream says that a key and a login go to different places.
	LoginHasOwnUpstream bool
}
