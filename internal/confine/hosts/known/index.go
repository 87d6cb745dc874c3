package known

import (
	"encoding/base64"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"picket/internal/confine/hosts"
	"picket/internal/confine/withhold"
)

const (
	httpPort  = 80
	httpsPort = 443
)

// Kind is the protocol of an index.
type Kind string

// The kinds.
const (
	NPM    Kind = "npm"
	Python Kind = "python"
	Go     Kind = "go"
	Cargo  Kind = "cargo"
	Maven  Kind = "maven"
	// FileHost has only the files of another index.
	FileHost Kind = "files"
)

// Index is a place that a package client downloads from.
type Index struct {
	Kind Kind
	// URL has no user, and its path ends in a slash.
	URL *url.URL
	// Login holds the headers that open it.
	Login http.Header
	// Secrets are the parts of its login, in each form that is sent.
	Secrets []string
	// PathTokens are the secrets in its path. A command sees [withhold.StandIn] for each.
	PathTokens []string
}

// parseIndex returns false for what is not on the web, such as a folder.
func parseIndex(kind Kind, text string) (Index, bool) {
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || address.Hostname() == "" {
		return Index{}, false
	}
	if address.Scheme != "http" && address.Scheme != "https" {
		return Index{}, false
	}
	index := Index{
		Kind:       kind,
		URL:        &url.URL{Scheme: address.Scheme, Host: address.Host, Path: withSlash(address.Path)},
		PathTokens: withhold.PathTokens(address.Path),
	}
	index.Secrets = slices.Clone(index.PathTokens)
	if address.User != nil {
		password, _ := address.User.Password()
		index.setPassword(address.User.Username(), password)
	}
	return index, true
}

func withSlash(path string) string { return strings.TrimSuffix(path, "/") + "/" }

// appendIndex leaves out an address that is there already.
func appendIndex(indexes []Index, kind Kind, address string) []Index {
	index, ok := parseIndex(kind, address)
	isSame := func(other Index) bool { return other.Kind == kind && *other.URL == *index.URL }
	if !ok || slices.ContainsFunc(indexes, isSame) {
		return indexes
	}
	return append(indexes, index)
}

func (i *Index) setPassword(user, password string) {
	if user == "" && password == "" {
		return
	}
	i.setAuthorization("Basic ", base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
	if password == "" {
		password = user // which is a token, then
	}
	i.Secrets = append(i.Secrets, password, base64.StdEncoding.EncodeToString([]byte(password)))
}

func (i *Index) setAuthorization(scheme, token string) { i.setHeader("Authorization", scheme, token) }

func (i *Index) setHeader(name, scheme, token string) {
	if token == "" {
		return
	}
	if i.Login == nil {
		i.Login = http.Header{}
	}
	i.Login.Set(name, scheme+token)
	i.Secrets = append(i.Secrets, token)
}

// HasLogin reports whether it needs something that a command does not see.
func (i Index) HasLogin() bool { return len(i.Secrets) > 0 }

// IsAt reports whether it is on a host and port. Port 0 stands for any.
func (i Index) IsAt(host string, port int) bool { return IsAt(i.URL, host, port) }

// IsAt reports whether an address is on a host and port. Port 0 stands for any.
func IsAt(address *url.URL, host string, port int) bool {
	return HostName(address.Hostname()) == HostName(host) && (port == 0 || port == Port(address))
}

// HostName spells a host as a [hosts.Connection] does.
func HostName(host string) string {
	if address, err := netip.ParseAddr(host); err == nil && address.IsLoopback() {
		return hosts.Localhost
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

// Port returns the port of an address, or else that of its scheme.
func Port(address *url.URL) int {
	if port, err := strconv.Atoi(address.Port()); err == nil {
		return port
	}
	if address.Scheme == "https" {
		return httpsPort
	}
	return httpPort
}

func (i Index) subject(topic Topic) string { return string(topic) + " of " + i.URL.String() }
