package known

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/jdx/go-netrc"
)

// Settings is what the user's files and variables say about downloading.
type Settings struct {
	Indexes []Index
	// Proxies are those that a client's own settings name.
	Proxies []*url.URL
	// Roots names the files of certificates that any client is told to trust.
	Roots []string
	// Unverified lists the hosts whose certificates the user has told a client not to check.
	Unverified []string
	// NPMHasRoots says that npm's settings name its roots, so that it passes over Node's.
	NPMHasRoots bool
	// LoginVariables are those without which a client would not even try its index.
	LoginVariables []string
	// LoginFiles are those that a client must be able to open before it looks at such a variable.
	LoginFiles []string

	user     user
	replaced []string // the clients whose default index is not in use
	netrc    *netrc.Netrc
}

// rootVariables name files of certificates.
var rootVariables = []string{
	"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS",
}

func (u user) readSettings() *Settings {
	s := &Settings{user: u}
	s.netrc, _ = netrc.ParseString(u.read(u.path("NETRC", u.inHome(".netrc")))) // a broken one has no logins
	for _, variable := range rootVariables {
		s.addRoots(u.env[variable])
	}
	s.addRoots(parseINI(strings.ToLower, u.read(u.inHome(".gitconfig")))["sslcainfo"])
	s.readNPM()
	s.readPip()
	s.readUV()
	s.readGo()
	s.readCargo()
	s.readMaven()
	s.readProxies()
	return s
}

// FurtherFiles lists the settings that are not in their client's usual place in the home folder.
func (s *Settings) FurtherFiles() []string {
	files := []string{"/etc/npmrc", "/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml"}
	for _, variable := range []string{
		"npm_config_globalconfig", "NPM_CONFIG_GLOBALCONFIG", "PIP_CONFIG_FILE", "UV_CONFIG_FILE", "GOENV",
	} {
		files = append(files, s.user.path(variable))
	}
	return slices.DeleteFunc(files, func(file string) bool { return s.user.read(file) == "" })
}

// add returns the index, for its login to be filled in before the next is added.
func (s *Settings) add(kind Kind, address string) *Index {
	index, ok := parseIndex(kind, address)
	if !ok {
		return &index
	}
	readsNetrc := kind == Python || kind == Go
	if readsNetrc && !hasPassword(address) {
		index.setPassword(s.netrcLogin(index.URL.Hostname()))
	}
	s.Indexes = append(s.Indexes, index)
	return &s.Indexes[len(s.Indexes)-1]
}

func hasPassword(address string) bool {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return false
	}
	_, has := parsed.User.Password()
	return has
}

// netrcLogin passes over the default entry, which would go to every host.
func (s *Settings) netrcLogin(host string) (user, password string) {
	if s.netrc == nil || host == "default" {
		return "", ""
	}
	machine := s.netrc.Machine(host)
	if machine == nil {
		return "", ""
	}
	return machine.Get("login"), machine.Get("password")
}

// FromNetrc returns an index at the root of an address's host, with the login that the user's netrc has for it.
func (s *Settings) FromNetrc(address *url.URL) Index {
	index := Index{Kind: Python, URL: &url.URL{Scheme: address.Scheme, Host: address.Host, Path: "/"}}
	index.setPassword(s.netrcLogin(address.Hostname()))
	return index
}

func (s *Settings) addRoots(file string) {
	path := s.user.absolute(file)
	if path != "" && !slices.Contains(s.Roots, path) {
		s.Roots = append(s.Roots, path)
	}
}

func (s *Settings) addUnverified(hostsAndPorts ...string) {
	for _, text := range hostsAndPorts {
		_, withoutScheme, _ := strings.Cut(text, "://")
		address := url.URL{Host: strings.TrimSuffix(cmp.Or(withoutScheme, text), "/")}
		s.Unverified = append(s.Unverified, HostName(address.Hostname()))
	}
}

// parseINI reads lines of KEY=VALUE, of any section, with each key as spell returns it. A later text wins.
func parseINI(spell func(key string) string, texts ...string) map[string]string {
	values := map[string]string{}
	for _, text := range texts {
		for line := range strings.Lines(text) {
			key, value, ok := strings.Cut(strings.TrimSpace(line), "=")
			if ok && !isComment(key) {
				values[spell(unquote(key))] = unquote(value)
			}
		}
	}
	return values
}

func isComment(line string) bool { return strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") }

func unquote(text string) string { return strings.Trim(strings.TrimSpace(text), `"'`) }

// expand fills in each ${NAME}. It leaves a bare dollar alone, as the clients do.
func expand(text string, valueOf func(name string) string) string {
	before, rest, _ := strings.Cut(text, "${")
	name, after, ok := strings.Cut(rest, "}")
	if !ok {
		return text
	}
	return before + valueOf(name) + expand(after, valueOf)
}
