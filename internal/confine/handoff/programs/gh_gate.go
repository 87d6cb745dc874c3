package programs

import (
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"path"
	"slices"
	"strings"
	"sync"

	"picket/internal/base/hint"
	"picket/internal/confine/handoff"
)

// ghGate judges gh's requests, and sends them on over HTTPS.
type ghGate struct {
	call *handoff.Call
	// hosts are those that the user chose. gh itself would send an enterprise token to any.
	hosts  []string
	tokens sync.Map
	// redirects holds the requests to which one of those hosts has sent gh on.
	redirects sync.Map

	mutex sync.Mutex // one request is judged at a time, so that no question is asked twice
	named []string   // the repositories that gh has looked up
}

func (g *ghGate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := g.admit(r); err != nil {
		_, _ = io.Copy(io.Discard, r.Body) // or gh reports a broken pipe, and not the cause
		gateFailed(w, r, errors.New(g.call.Ticket.Describe(err)))
		return
	}
	proxy := httputil.ReverseProxy{ErrorHandler: gateFailed, ErrorLog: quiet, ModifyResponse: g.noteRedirect}
	proxy.Rewrite = func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme = "https"
		r.Out.URL.Host = r.In.Host
		r.Out.URL.RawQuery = r.In.URL.RawQuery
	}
	proxy.ServeHTTP(w, r)
}

func (g *ghGate) admit(r *http.Request) error {
	host := ghLoginFor(g.hosts, r.Host)
	switch {
	case host == "" && r.Method != http.MethodGet, r.Method == http.MethodTrace:
		return hint.Errorf("gh may send no %s request to %s", r.Method, r.Host).
			With("log in to it yourself with `gh auth login`")
	case path.Base(r.URL.Path) == "git-receive-pack":
		return hint.Errorf("a push through gh could not be judged").With("use `git push`")
	}
	r.Header.Del("X-HTTP-Method-Override")
	if err := g.judge(r, host); err != nil {
		return err
	}
	if !strings.Contains(r.Header.Get("Authorization"), ghStandIn) {
		return nil
	}
	if host == "" { // logs and assets are downloaded from other hosts
		r.Header.Del("Authorization")
		return nil
	}
	return g.logIn(r, host)
}

func (g *ghGate) logIn(r *http.Request, host string) error {
	token, _ := g.tokens.LoadOrStore(host, sync.OnceValues(func() ([]byte, error) {
		return askOutside(g.call, "", "gh", "auth", "token", "--hostname", host)
	}))
	text, err := token.(func() ([]byte, error))()
	r.Header.Set("Authorization", "token "+string(text))
	return err
}

// ghRedirect is a request that gh makes because it was told to.
type ghRedirect struct{ method, host, target string }

func (g *ghGate) noteRedirect(response *http.Response) error {
	location, err := response.Location()
	isRedirect := err == nil && response.StatusCode/100 == 3
	if isRedirect && ghLoginFor(g.hosts, response.Request.Host) != "" {
		g.redirects.Store(ghRedirect{response.Request.Method, location.Host, location.RequestURI()}, true)
	}
	return nil
}

func (g *ghGate) wasRedirected(r *http.Request) bool {
	_, found := g.redirects.LoadAndDelete(ghRedirect{r.Method, r.Host, r.URL.RequestURI()})
	return found
}

// ghLoginFor returns the host whose token a request is to carry, or "".
func ghLoginFor(hosts []string, requested string) string {
	requested = strings.ToLower(requested)
	for _, host := range hosts {
		names := []string{host, "uploads." + host}
		if host == gitHub || strings.HasSuffix(host, ".ghe.com") {
			names = append(names, "api."+host)
		}
		if host != "" && slices.Contains(names, requested) {
			return host
		}
	}
	return ""
}
