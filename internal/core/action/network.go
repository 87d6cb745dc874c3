package action

import (
	"cmp"
	"net/netip"
	"net/url"
	"path"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// connect records a connection. An empty host is one that cannot be worked out.
func (a *analyzer) connect(host string, traits Traits, span Span) {
	if a.remote || a.full() {
		return
	}
	switch host = canonicalHost(cmp.Or(host, anyText)); {
	case isUnknown(host) || strings.ContainsAny(host, "{["):
		traits |= Unresolved
	case isLocal(host):
		traits |= Local
	}
	a.add(Action{Kind: Connect, Host: shown(host), Traits: traits, Span: span})
}

// reach records a connection with the traits that the program's modes give it.
func (v *invocation) reach(host string, span Span) { v.connect(host, v.connectTraits(), span) }

func (v *invocation) connectTraits() Traits {
	var traits Traits
	if v.modes.has(modeInbound) {
		traits, v.fetched = Inbound, true
	}
	if v.sent || v.modes.has(modeUpload) {
		traits |= Upload
	}
	if v.modes.has(modeWeb) {
		traits |= Web
	}
	return traits
}

func (v *invocation) url(w word) {
	if len(w.text) > len("file:") && strings.EqualFold(w.text[:len("file:")], "file:") {
		if file := w.with(fileURLPath(w.text)); v.has("--upload-file") {
			v.write(file, access{})
		} else {
			v.read(file, access{})
		}
		return
	}
	if v.has("--unix-socket") {
		w.text = "localhost"
	}
	v.reach(hostOf(w.text), w.span)
}

// download works out the files that curl and wget name after their addresses,
// and the options that send a request somewhere else.
func (v *invocation) download() {
	if method, _ := v.valueOf("--request"); method.text != "" && !strings.EqualFold(method.text, "GET") && !strings.EqualFold(method.text, "HEAD") {
		v.modes |= modeUpload
	}
	isQuery := v.has("--get") && !v.has("--request", "--upload-file", "--form") // the data goes into the address
	if isQuery {
		v.modes &^= modeUpload
	}
	for _, o := range v.options {
		if o.row != nil && o.row.modes.has(modeUpload) && !isQuery || o.name == "--header" && strings.HasPrefix(o.value.text, "@") {
			v.sent = true
		}
		if name, ok := strings.CutPrefix(o.value.text, "@"); ok && o.name == "--header" {
			v.read(o.value.with(name), access{})
		}
	}
	if v.has("--resolve", "--connect-to", "--config", "--input-file") {
		v.reach("", v.whole)
	}
	if v.has("--remote-name") || v.name == "wget" && !v.has("--output-document", "--spider") {
		dir, _ := v.valueOf("--directory-prefix")
		for _, o := range v.operands {
			address, _, _ := strings.Cut(o.text, "?")
			v.write(o.with(cmp.Or(dir.text, ".")+"/"+path.Base(address)), access{})
		}
	}
}

// httpie takes [METHOD] URL [ITEM...], where an item may name a file to send.
func (v *invocation) httpie() {
	words := v.operandWords()
	if len(words) > 1 && strings.Trim(words[0].text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" {
		words = words[1:]
	}
	if len(words) == 0 {
		return
	}
	v.sent = v.io.in != ""
	for _, item := range words[1:] {
		v.apply("form", item, access{})
	}
	if strings.HasPrefix(words[0].text, ":") {
		words[0].text = "localhost"
	}
	v.url(words[0])
}

// schemeLength returns the length of a leading "scheme://", or 0.
func schemeLength(text string) int {
	i := strings.Index(text[:min(len(text), 32)], "://")
	if i <= 0 || strings.ContainsAny(text[:i], "/?#@= ") {
		return 0
	}
	return i + len("://")
}

// hostOf returns the host of a URL, of user@host:port, or of a bare name. It
// reads them as curl does, which net/url refuses to.
func hostOf(address string) string {
	host := address[schemeLength(address):]
	if i := strings.IndexAny(host, "/?#"); i >= 0 {
		host = host[:i]
	}
	host = host[strings.LastIndexByte(host, '@')+1:]
	if inner, ok := strings.CutPrefix(host, "["); ok {
		host, _, _ = strings.Cut(inner, "]")
	} else if _, err := netip.ParseAddr(host); err != nil {
		host, _, _ = strings.Cut(host, ":")
	}
	if plain, err := url.PathUnescape(host); err == nil {
		return plain
	}
	return host
}

// remoteHost returns the host of a URL or of scp's host:path.
func remoteHost(text string) (string, bool) {
	if n := schemeLength(text); n > 0 {
		switch text[:n] {
		case "file://":
			return "", false
		case "s3://", "gs://":
			return "", true // a bucket's name is no host
		}
		return hostOf(text), true
	}
	i := strings.IndexAny(text, ":/")
	if i <= 0 || text[i] != ':' {
		return "", false
	}
	return hostOf(text), true
}

// canonicalHost gives every spelling of a host the same text.
func canonicalHost(host string) string {
	const maxHost = 1024
	if hasHole(host) || len(host) > maxHost {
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

func isLocal(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || err == nil && (address.IsLoopback() || address.IsUnspecified())
}
