package downloads

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"picket/internal/base/lazy"
	"picket/internal/confine/hosts/known"
	"picket/internal/confine/withhold"
)

// standIn is the value of a withheld variable that a client insists on.
const standIn = "withheld"

// shortestMasked keeps a password that is a plain word from being masked in every README.
const shortestMasked = 12

// packageFile is the path of a package, which an index may keep outside its own folder.
var packageFile = lazy.NewRegexp(`(?:-\d[^/]*\.(?:whl|tar\.gz|tgz|zip|crate)(?:\.metadata)?|/\d[^/]*/download)$`)

// loginFor returns the index whose login a request gets. The zero value has none.
// The host may serve much else to the same login, so only the index's own folder and packages get it.
func (v visit) loginFor(r *http.Request) (best known.Index) {
	if climbs(r.URL) {
		return best
	}
	longest := -1
	for _, index := range v.hosts.Settings().Indexes {
		isThere := index.IsAt(v.to.Host, v.to.Port) && index.URL.Scheme == r.URL.Scheme
		if !isThere || !index.HasLogin() {
			continue
		}
		length := 0
		if folder := folderOf(index); strings.HasPrefix(restored(r.URL.Path, index)+"/", folder) {
			length = len(folder)
		} else if !packageFile.MatchString(r.URL.Path) {
			continue
		}
		if length > longest {
			best = index
			longest = length
		}
	}
	return best
}

// folderOf goes up one folder for a Python index, whose files lie beside its pages.
func folderOf(index known.Index) string {
	for _, pages := range []string{"/simple/", "/+simple/"} {
		if parent, ok := strings.CutSuffix(index.URL.Path, pages); ok && index.Kind == known.Python {
			return parent + "/"
		}
	}
	return index.URL.Path
}

// restored puts an index's tokens back in a path, at their own place only.
func restored(path string, index known.Index) string {
	if index.PathTokens == nil {
		return path
	}
	last := index.PathTokens[len(index.PathTokens)-1]
	start := index.URL.Path[:strings.LastIndex(index.URL.Path, last)+len(last)]
	if rest, ok := strings.CutPrefix(path, masked(start, index.PathTokens)); ok {
		return start + rest
	}
	return path
}

// addLogin leaves a login that the command has of its own.
func addLogin(r *http.Request, index known.Index) {
	r.URL = withPath(r.URL, restored(r.URL.EscapedPath(), index))
	for name, values := range index.Login {
		if name != "Authorization" || !hasOwnLogin(r) {
			r.Header[name] = values
		}
	}
}

func withPath(address *url.URL, escaped string) *url.URL {
	changed := *address
	changed.Path = unescaped(escaped)
	changed.RawPath = escaped
	return &changed
}

func hasOwnLogin(r *http.Request) bool {
	secret := strings.TrimSpace(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer"))
	if _, password, ok := r.BasicAuth(); ok {
		secret = password
	}
	// Maven leaves the name of a missing variable as it is.
	return secret != "" && !strings.Contains(secret, standIn) && !strings.HasPrefix(secret, "${")
}

// hideLogin keeps an index from handing its login to the command, as some do in links or on a page of settings.
func hideLogin(response *http.Response, index known.Index) {
	isShort := func(secret string) bool { return len(secret) < shortestMasked }
	secrets := append(slices.DeleteFunc(slices.Clone(index.Secrets), isShort), index.PathTokens...)
	response.Header.Del("Set-Cookie")
	for _, values := range response.Header {
		for i, value := range values {
			values[i] = masked(value, secrets)
		}
	}
	if len(secrets) > 0 {
		response.Body = &maskingBody{ReadCloser: response.Body, secrets: secrets}
	}
}

func masked(text string, secrets []string) string {
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, withhold.StandIn(secret))
	}
	return text
}

// maskingBody swaps each secret for a stand-in of the same length.
type maskingBody struct {
	io.ReadCloser
	secrets []string
	held    []byte // read and masked, but not yet passed on
	err     error
}

func (b *maskingBody) Read(buffer []byte) (int, error) {
	longest := len(slices.MaxFunc(b.secrets, func(a, b string) int { return len(a) - len(b) }))
	for b.err == nil && len(b.held) <= longest && len(buffer) > 0 {
		b.fill(buffer)
	}
	ready := len(b.held)
	if b.err == nil {
		ready = max(0, ready-longest) // the rest may be the start of a secret
	}
	n := copy(buffer, b.held[:ready])
	b.held = append(b.held[:0], b.held[n:]...)
	if len(b.held) > 0 {
		return n, nil
	}
	return n, b.err
}

func (b *maskingBody) fill(buffer []byte) {
	var n int
	n, b.err = b.ReadCloser.Read(buffer)
	b.held = append(b.held, buffer[:n]...)
	for _, secret := range b.secrets {
		if bytes.Contains(b.held, []byte(secret)) {
			b.held = bytes.ReplaceAll(b.held, []byte(secret), []byte(withhold.StandIn(secret)))
		}
	}
}
