package git

import (
	"net"
	"net/url"
	"strings"

	"picket/internal/base/lazy"
	"picket/internal/confine/gitrepo"
)

// sshAddress is a repository as git names it to ssh.
type sshAddress struct {
	host string // with user@, if there is one
	port string // empty for the usual one
	path string
}

var (
	// A user's ssh config may put the host and the user in a shell command.
	sshHost = lazy.NewRegexp(`^(\w[\w.+-]*@)?[\w:][\w.:-]*$`)
	sshPort = lazy.NewRegexp(`^\d{0,5}$`)
	sshPath = lazy.NewRegexp(`^[^-\x00-\x1f][^\x00-\x1f]*$`)
	// scpForm is user@host:path, where the host may stand in brackets.
	scpForm = lazy.NewRegexp(`^([^/:\[]*)(?:\[([^/\]]+)\])?:(.+)$`)
)

func (a sshAddress) isValid() bool {
	return sshHost.MatchString(a.host) && sshPort.MatchString(a.port) && sshPath.MatchString(a.path)
}

func (a sshAddress) String() string {
	if a.port == "" && !strings.Contains(a.host, ":") {
		return a.host + ":" + a.path
	}
	at := strings.IndexByte(a.host, '@') + 1
	hostAndPort := strings.TrimSuffix(net.JoinHostPort(a.host[at:], a.port), ":")
	return "ssh://" + a.host[:at] + hostAndPort + "/" + strings.TrimPrefix(a.path, "/")
}

// parseSSH reads a remote's URL as git does.
func parseSSH(address string) (a sshAddress, ok bool) {
	if !strings.Contains(address, "://") {
		match := scpForm.Compiled().FindStringSubmatch(address)
		if match == nil {
			return a, false
		}
		a = sshAddress{host: match[1] + match[2], path: match[3]}
	} else {
		parsed, err := url.Parse(address)
		if err != nil || !strings.Contains(parsed.Scheme, "ssh") {
			return a, false
		}
		a = sshAddress{host: parsed.Hostname(), port: parsed.Port(), path: parsed.Path}
		if parsed.User != nil {
			a.host = parsed.User.Username() + "@" + a.host
		}
	}
	if strings.HasPrefix(a.path, "/~") {
		a.path = a.path[1:]
	}
	return a, a.isValid()
}

// parseHTTP accepts only an address to which a path can be added.
func parseHTTP(address string) (*url.URL, bool) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || strings.ContainsAny(address, "?#") {
		return nil, false
	}
	return parsed, parsed.Scheme == "http" || parsed.Scheme == "https"
}

// mayBeOnNetwork holds for every address that a connection could be matched with, such as git+ssh://host/a.
func mayBeOnNetwork(address string) bool {
	_, isSSH := parseSSH(address)
	_, isHTTP := parseHTTP(address)
	return isSSH || isHTTP || gitrepo.IsNetworkAddress(address)
}

// servesSameRepository allows for what forges redirect: .git at the end, and http to https.
func servesSameRepository(known, wanted *url.URL) bool {
	isAsSecure := wanted.Scheme == known.Scheme || wanted.Scheme == "https"
	isSameHost := strings.EqualFold(known.Host, wanted.Host)
	return isAsSecure && isSameHost && bareName(known.EscapedPath()) == bareName(wanted.EscapedPath())
}

func bareName(path string) string { return strings.TrimSuffix(strings.TrimRight(path, "/"), ".git") }

// quote makes one word for a shell, in the way that git does.
func quote(word string) string {
	return "'" + strings.NewReplacer("'", `'\''`, "!", `'\!'`).Replace(word) + "'"
}

// unquote undoes [quote].
func unquote(quoted string) (word string, ok bool) {
	inner := strings.TrimSuffix(strings.TrimPrefix(quoted, "'"), "'")
	word = strings.NewReplacer(`'\''`, "'", `'\!'`, "!").Replace(inner)
	return word, quote(word) == quoted
}
