package downloads

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/confine/hosts/known"
)

const (
	// maxAddressBytes has room for a signed address.
	maxAddressBytes = 4096
	maxShownPath    = 80
)

// overrides are the headers with which a GET can stand for another method.
var overrides = []string{"X-Http-Method-Override", "X-Http-Method", "X-Method-Override"}

// ServeHTTP judges one request, and passes it on.
func (v visit) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	v.markUnderstood()
	r.URL.Scheme = v.scheme
	r.URL.Host = r.Host
	r.URL.User = nil
	v.to.Host = v.meantBy(r.URL.Hostname())
	// A server that is shared would go by this header, and not by the name that was judged.
	if !known.IsAt(r.URL, v.to.Host, v.to.Port) {
		const text = "Picket: this connection is for %s only"
		http.Error(out, fmt.Sprintf(text, v.to.Address()), http.StatusMisdirectedRequest)
		return
	}
	login := v.loginFor(r)
	if what := v.upload(r, login); what != "" {
		if err := v.askUpload(v.ctx, v.to, v.judge, what); err != nil {
			refuse(out, err)
			return
		}
	}
	if err := v.judgeOnwardHosts(r.URL); err != nil {
		refuse(out, err)
		return
	}
	v.forward(out, r, login)
}

func refuse(out http.ResponseWriter, reason error) {
	http.Error(out, "Picket: "+reason.Error(), http.StatusForbidden)
}

// upload says what a request is, or "" if it is a download. It names no known value.
func (v visit) upload(r *http.Request, login known.Index) string {
	if what := v.holdsKnownValue(headOf(r, login)); what != "" {
		return what
	}
	if len(r.RequestURI) > maxAddressBytes {
		return fmt.Sprintf("send an address of %d bytes", len(r.RequestURI))
	}
	described := fmt.Sprintf("send a %s request to %s", r.Method, display.Line(clip(r.URL.Path)))
	if isDisguised(r) {
		return described + ", which may be more than a download"
	}
	if isFetch(r) {
		return ""
	}
	query, isQuery := readQuery(r)
	if !isQuery {
		return described
	}
	return v.holdsKnownValue(query)
}

func isFetch(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

func clip(path string) string {
	if len(path) > maxShownPath {
		return strings.ToValidUTF8(path[:maxShownPath], "") + "..."
	}
	return path
}

// isDisguised reports whether a server might take a request for another than it seems to be.
func isDisguised(r *http.Request) bool {
	hasHeader := func(name string) bool { return r.Header.Get(name) != "" }
	if slices.ContainsFunc(overrides, hasHeader) || r.URL.Query().Has("_method") {
		return true
	}
	// Some clients offer HTTP/2 in this way. The offer is not passed on.
	if upgrade := r.Header.Get("Upgrade"); upgrade != "" && upgrade != "h2c" {
		return true
	}
	return isFetch(r) && r.ContentLength != 0 || climbs(r.URL)
}

// climbs reports whether a path might lead out of the folder that it starts in.
func climbs(address *url.URL) bool {
	path := unescaped(address.Path)
	return strings.Contains(path, "/..") || strings.Contains(path, `\`)
}

func unescaped(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// headOf returns all that a request says before its body, but for the login that is its index's own.
func headOf(r *http.Request, login known.Index) string {
	var head strings.Builder
	fmt.Fprintln(&head, r.Method, r.RequestURI)
	fmt.Fprintln(&head, unescaped(r.RequestURI))
	for name, values := range r.Header {
		for _, value := range values {
			if value != login.Login.Get(name) {
				fmt.Fprintln(&head, name, value)
			}
		}
	}
	return head.String()
}

// holdsKnownValue returns what such a request is, or "".
func (p *Proxy) holdsKnownValue(text string) string {
	const unchecked = "send a request that could not be checked for secrets"
	scanner, err := p.scanner()
	if err != nil {
		return unchecked
	}
	findings, err := scanner.Scan(text)
	if err != nil {
		return unchecked
	}
	if len(findings) > 0 {
		return "send a request that holds a secret from a variable or a dotenv file"
	}
	return ""
}
