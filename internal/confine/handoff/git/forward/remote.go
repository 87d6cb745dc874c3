package forward

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"picket/internal/base/hint"
)

// Access is how the user's own git would reach an address.
type Access struct {
	// Login is called once the remote wants one. It returns nil if the user has none.
	Login func() (*Login, error)

	Headers   []string // as "Name: value"
	Proxy     httpproxy.Config
	CAFile    string
	CertFile  string
	KeyFile   string
	TrustsAll bool
}

// Login is a name with a password or token.
type Login struct{ User, Password string }

// remote is an address that may be reached.
type remote struct {
	address   url.URL // without a login
	access    *Access
	transport *http.Transport
	login     *Login
	hasAsked  bool // for the login
}

func newRemote(address *url.URL, access *Access) (*remote, error) {
	config, err := access.tlsConfig()
	if err != nil {
		return nil, hint.Errorf("cannot load git's certificates: %w", err).With("check git's http.ssl* settings")
	}
	proxy := access.Proxy.ProxyFunc()
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = config
	transport.Proxy = func(r *http.Request) (*url.URL, error) { return proxy(r.URL) }
	r := &remote{address: *address, access: access, transport: transport}
	r.address.User = nil
	return r, nil
}

func (a *Access) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: a.TrustsAll} //nolint:gosec // the user's http.sslVerify
	if a.CAFile != "" {
		certificates, err := os.ReadFile(a.CAFile)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM(certificates)
	}
	if a.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(a.CertFile, cmp.Or(a.KeyFile, a.CertFile))
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// get goes without the login until the remote asks for one, as git does.
func (r *remote) get(from *http.Request, path string) (*http.Response, error) {
	response, err := r.roundTrip(from, path, nil)
	if err != nil || response.StatusCode != http.StatusUnauthorized || r.hasAsked {
		return r.checked(response, err)
	}
	response.Body.Close()
	if err := r.findLogin(); err != nil {
		return nil, err
	}
	return r.checked(r.roundTrip(from, path, nil))
}

// post cannot be repeated, so a push takes the login along from the start.
func (r *remote) post(from *http.Request, service string, body io.Reader) (*http.Response, error) {
	if service == receivePack && !r.hasAsked {
		if err := r.findLogin(); err != nil {
			return nil, err
		}
	}
	return r.checked(r.roundTrip(from, "/"+service, body))
}

func (r *remote) findLogin() (err error) {
	r.hasAsked = true
	r.login, err = r.access.Login()
	return err
}

func (r *remote) roundTrip(from *http.Request, path string, body io.Reader) (*http.Response, error) {
	address := strings.TrimSuffix(r.address.String(), "/") + path
	request, err := http.NewRequestWithContext(from.Context(), from.Method, address, body)
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.ContentLength = from.ContentLength
	}
	copyHeaders(request.Header, from.Header, requestHeaders)
	r.addLogin(request)
	response, err := r.transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s: %w", &r.address, err)
	}
	return response, nil
}

func (r *remote) addLogin(request *http.Request) {
	for _, header := range r.access.Headers {
		name, value, _ := strings.Cut(header, ":")
		request.Header.Add(name, strings.TrimSpace(value))
	}
	if r.login != nil {
		request.SetBasicAuth(r.login.User, r.login.Password)
	}
}

// checked keeps a demand for a login from git, which would ask for one to the forwarder's own address.
func (r *remote) checked(response *http.Response, err error) (*http.Response, error) {
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusUnauthorized {
		return response, nil
	}
	response.Body.Close()
	cause := hint.Errorf("%s refused the stored login", &r.address)
	if r.login == nil {
		cause = hint.Errorf("%s wants a login, and git's credential helpers have none", &r.address)
	}
	return nil, cause.With("the user can log in by running `git ls-remote %s` in a terminal", &r.address)
}
