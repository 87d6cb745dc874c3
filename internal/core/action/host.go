package action

import (
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/idna"

	"picket/internal/core/hole"
)

// SchemeLength returns the length of a leading "scheme://", or 0.
func SchemeLength(text string) int {
	i := strings.Index(text[:min(len(text), 32)], "://")
	if i <= 0 || strings.ContainsAny(text[:i], "/?#@= ") {
		return 0
	}
	return i + len("://")
}

// HostOf returns the host of a URL, of user@host:port, or of a bare name. It
// reads them as curl does, which net/url refuses to.
func HostOf(address string) string {
	authority := cutAtAny(address[SchemeLength(address):], "/?#")
	host := withoutPort(authority[strings.LastIndexByte(authority, '@')+1:])
	if plain, err := url.PathUnescape(host); err == nil {
		return plain
	}
	return host
}

func withoutPort(host string) string {
	if inner, ok := strings.CutPrefix(host, "["); ok {
		return cutAtAny(inner, "]")
	}
	if _, err := netip.ParseAddr(host); err == nil {
		return host
	}
	return cutAtAny(host, ":")
}

// cutAtAny returns the text before the first of the characters.
func cutAtAny(text, chars string) string {
	i := strings.IndexAny(text, chars)
	if i < 0 {
		return text
	}
	return text[:i]
}

// CanonicalHost gives every spelling of a host the same text.
func CanonicalHost(host string) string {
	const maxHost = 1024
	if hole.In(host) || len(host) > maxHost {
		return host
	}
	host = strings.ToLower(host)
	if strings.ContainsFunc(host, func(r rune) bool { return r > '~' }) {
		if ascii, err := idna.Lookup.ToASCII(host); err == nil {
			host = ascii
		}
	}
	host = strings.TrimSuffix(host, ".")
	if strings.Contains(host, ":") {
		if address, err := netip.ParseAddr(host); err == nil {
			return address.Unmap().String()
		}
	}
	if address, ok := numericHost(host); ok {
		return address.String()
	}
	return host
}

// numericHost reads the forms of inet_aton, such as 127.1 and 0x7f000001.
func numericHost(host string) (netip.Addr, bool) {
	if host == "" || host[0] < '0' || host[0] > '9' {
		return netip.Addr{}, false
	}
	parts := strings.Split(host, ".")
	var number uint64
	for i, part := range parts {
		bits := 8
		if i == len(parts)-1 {
			bits = 32 - 8*i
		}
		n, err := strconv.ParseUint(part, 0, max(bits, 1))
		if err != nil || len(parts) > 4 || strings.ContainsAny(part, "_o") {
			return netip.Addr{}, false
		}
		number = number<<bits | n
	}
	return netip.AddrFrom4([4]byte{byte(number >> 24), byte(number >> 16), byte(number >> 8), byte(number)}), true
}

// IsLocal reports whether a canonical host is this machine.
func IsLocal(host string) bool {
	if host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && (address.IsLoopback() || address.IsUnspecified())
}

// FileURLPath returns the path of a text that begins with "file:". It is as
// lenient as the URL standard, which net/url is not.
func FileURLPath(address string) string {
	address = urlSpelling(address)
	address = strings.TrimRightFunc(address[len("file:"):], func(r rune) bool { return r <= ' ' })
	address = cutAtAny(address, "?#")
	if rest, ok := strings.CutPrefix(address, "//"); ok {
		_, address, _ = strings.Cut(rest, "/")
	}
	if plain, err := url.PathUnescape(address); err == nil {
		address = plain
	}
	return "/" + address
}

// WebHost reads an address as the URL standard does, where that differs from curl.
func WebHost(address string) string {
	scheme, rest, _ := strings.Cut(urlSpelling(address), ":")
	return HostOf(strings.TrimSpace(scheme) + "://" + strings.TrimSpace(strings.TrimLeft(rest, "/")))
}

func urlSpelling(address string) string {
	return strings.NewReplacer("\t", "", "\n", "", "\r", "", `\`, "/").Replace(address)
}
