package withhold

import (
	"slices"
	"strings"

	"picket/internal/base/lazy"
)

var (
	// loginCandidate runs from a scheme to the last @ before the next address. A password may hold a slash.
	loginCandidate = lazy.NewRegexp(`://(?:[^\s"'<>:]|:+[^\s"'<>:/]|:+/[^\s"'<>/])*:*@`)
	hostAndPort    = lazy.NewRegexp(`^(?:[\w.${}-]*|\[[\w:.]+\])(?::(?:\d+|\$[\w{}]+))?$`)
	// addressPath is what follows the host. npm's keys have no scheme.
	addressPath = lazy.NewRegexp(`//[^\s"'<>/]+(/[^\s"'<>,|:]*)`)
)

// beforeToken lists the parts of a path that announce a token.
var beforeToken = []string{"t", "auth", "token", "key", "apikey", "priv"}

// withoutURLLogins drops the user and password from each address, and puts a [StandIn] for each token in its path.
func withoutURLLogins(text string) string {
	if !strings.Contains(text, "//") {
		return text
	}
	text = loginCandidate.Compiled().ReplaceAllStringFunc(text, withoutLogin)
	return addressPath.Compiled().ReplaceAllStringFunc(text, func(address string) string {
		for _, token := range PathTokens(addressPath.Compiled().FindStringSubmatch(address)[1]) {
			address = strings.ReplaceAll(address, token, StandIn(token))
		}
		return address
	})
}

func withoutLogin(candidate string) string {
	if candidate == "://git@" { // the account that every forge's users share
		return candidate
	}
	authority, path, hasSlash := strings.Cut(strings.TrimPrefix(candidate, "://"), "/")
	host := authority[strings.LastIndex(authority, "@")+1:]
	if !hasSlash || !isInPath(host, path) {
		return "://"
	}
	if authority == "git@"+host {
		return candidate
	}
	return "://" + host + "/" + path
}

// isInPath reports whether the @ at the end of a path belongs to it, as that of a scope or a version does.
func isInPath(host, path string) bool {
	if !hostAndPort.MatchString(host) {
		return false
	}
	isScope := path == "@" || strings.HasSuffix(path, "/@")
	isSurelyHost := host == "" || strings.Contains(host, ".") || strings.HasPrefix(host, "localhost")
	return isScope || isSurelyHost
}

// PathTokens returns the parts of an address's path and query that are logins.
func PathTokens(path string) []string {
	const shortestAnnounced = 8
	var tokens []string
	previous := ""
	for part := range strings.FieldsFuncSeq(path, func(r rune) bool { return strings.ContainsRune("/?&=", r) }) {
		isAnnounced := slices.Contains(beforeToken, strings.ToLower(previous)) && len(part) >= shortestAnnounced
		isToken := looksRandom(part) || isAnnounced && strings.ContainsAny(part, "0123456789")
		if isToken && part != StandIn(part) {
			tokens = append(tokens, part)
		}
		previous = part
	}
	return tokens
}

// StandIn is what a command sees in place of a token. It is as long, so it can be swapped in a stream.
func StandIn(token string) string {
	const word = "withheld"
	return strings.Repeat(word, len(token)/len(word)+1)[:len(token)]
}
