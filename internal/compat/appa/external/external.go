// Package external describes how an appa.toml binds its externals. It is plain
// data: package appafile writes it, and package consult acts on it.
package external

import (
	"net/netip"
	"net/url"
	"time"

	"picket/internal/base/hint"
	"picket/internal/compat/appa/flow"
)

// Config is the compiled [externals] table.
type Config struct {
	Timeout       time.Duration
	ReviewTimeout time.Duration // for a person's answer
	MaxBody       int
	Bindings      map[Key]Binding
}

// Key names a component by one of flow's request kinds.
type Key struct{ Kind, Name string }

// Binding says how to reach a component. One of the first four fields is set.
type Binding struct {
	URL     string
	Command []string
	Builtin string
	Readers map[string]string // a fixed table of member lookups

	Dir      string // where Command runs
	TokenEnv string
}

// ReachesOut reports whether the binding runs a command or calls a URL.
func (b Binding) ReachesOut() bool { return b.URL != "" || b.Command != nil }

// Person is the builtin authority that asks the user. The engine takes its
// answer from the caller, and consults nothing.
const Person = "hitl"

// Supports reports whether Picket implements a builtin.
func Supports(kind, builtin string) bool {
	switch builtin {
	case "approve", Person:
		return kind == flow.KindAuthority
	case "redact-email", "redact-secrets":
		return kind == flow.KindSanitizer
	}
	return false
}

// IsLoopback reports whether a host name or address can only be this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// CheckURL reports why a binding may not name address.
func CheckURL(address string) error {
	parsed, err := url.Parse(address)
	switch {
	case err != nil || parsed.Hostname() == "":
		return hint.Errorf("url is not an absolute URL").With(`write it as "https://host/path"`)
	case parsed.User != nil:
		return hint.Errorf("url must not hold credentials").With("name a bearer token with token_env")
	case parsed.Scheme != "https" && (parsed.Scheme != "http" || !IsLoopback(parsed.Hostname())):
		return hint.Errorf("url must use https, or http to this machine").With("write https://")
	}
	return nil
}
