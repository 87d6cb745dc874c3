// Package servertest runs a real server on loopback for a test. Start with
// [Start], or with [NewSite] for a server that is a process of its own.
package servertest

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/egress"
	"picket/internal/guard"
	"picket/internal/serve/server"
	"picket/internal/serve/tokens"
	"picket/internal/store"
	"picket/internal/testkit/certtest"
	"picket/internal/testkit/porttest"
)

// A Site is a server's folder, address and certificate, and a client that trusts it.
type Site struct {
	Dir, Address, CertFile string
	Roots                  *x509.CertPool
	Client                 *http.Client

	t testing.TB
}

// NewSite starts nothing.
func NewSite(t testing.TB, dir string) *Site {
	t.Helper()
	s := &Site{t: t, Dir: dir, CertFile: filepath.Join(dir, "cert.pem"), Address: porttest.Reserve(t).String()}
	s.Renew()
	return s
}

func (s *Site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Write puts a file in the site's folder.
func (s *Site) Write(name, text string) {
	s.t.Helper()
	s.must(home.WriteFile(filepath.Join(s.Dir, name), []byte(text), 0o600))
}

// Renew makes a new certificate, and a client that trusts no other.
func (s *Site) Renew() {
	s.t.Helper()
	certificate, key := certtest.New(s.t, false)
	s.Write("cert.pem", certificate)
	s.Write("cert.key", key)
	s.Roots = x509.NewCertPool()
	s.Roots.AppendCertsFromPEM([]byte(certificate))
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: s.Roots}, DisableKeepAlives: true}
	s.Client = &http.Client{Transport: transport}
}

// URL is where the server is reached.
func (s *Site) URL() string { return "https://" + s.Address }

// Configure writes the policy. More goes on from the [server] table.
func (s *Site) Configure(more string) {
	s.t.Helper()
	const table = "[server]\nlisten = %q\ncert_file = 'cert.pem'\nkey_file = 'cert.key'\n"
	s.Write("picket.toml", fmt.Sprintf(table, s.Address)+more)
}

// Request is a POST of the body, or a GET if that is empty. Headers come as name, value.
func (s *Site) Request(token, uri, body string, headers ...string) *http.Request {
	s.t.Helper()
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL()+uri, strings.NewReader(body))
	s.must(err)
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	return request
}

// Send returns the status and the body of the reply to a [Site.Request], or the error's text.
func (s *Site) Send(token, uri, body string, headers ...string) string {
	s.t.Helper()
	return s.Do(s.Request(token, uri, body, headers...))
}

// Do is [Site.Send] for a request of the caller's own.
func (s *Site) Do(request *http.Request) string {
	reply, err := s.Client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(reply.StatusCode, " ", string(text))
}

// Sign returns a receipt, which must be given.
func (s *Site) Sign(token, escapedURL, body string) string {
	s.t.Helper()
	reply := s.Send(token, "/v1/sign?session=s1&url="+escapedURL, body)
	rest, signed := strings.CutPrefix(reply, `200 {"receipt":"`)
	if !signed {
		s.t.Fatalf("got no receipt: %s", reply)
	}
	receipt, _, _ := strings.Cut(rest, `"`)
	return receipt
}

// A Server runs in the test's own process, on SQLite.
type Server struct {
	*Site
	Guard *guard.Guard
	// Stop returns once the server has.
	Stop func()

	stopped atomic.Pointer[time.Time] // the clock, once it no longer runs

	mu  sync.Mutex
	log string
}

// Start serves the site's policy until the test ends.
func Start(site *Site) (*Server, error) {
	site.t.Helper()
	db, err := store.Open(site.Dir)
	site.must(err)
	site.t.Cleanup(func() { db.Close() })
	dirs := home.Dirs{User: site.Dir, Config: site.Dir, State: site.Dir}
	s := &Server{Site: site}
	s.Guard = guard.New(guard.Config{Dirs: dirs, Store: db, Now: s.now})
	ctx, cancel := context.WithCancel(context.Background())
	ready := make(chan struct{})
	ended := make(chan struct{})
	warn := func(err error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.log += hint.Text(err) + "\n"
	}
	go func() {
		defer close(ended)
		err = server.Run(ctx, server.Config{
			Receipts: egress.NewReceipts(s.Guard),
			Ready:    func(string) { close(ready) },
			Warn:     warn,
		})
	}()
	s.Stop = func() {
		cancel()
		<-ended
	}
	site.t.Cleanup(s.Stop)
	select {
	case <-ready:
		return s, nil
	case <-ended:
		return nil, err
	}
}

func (s *Server) now() time.Time {
	if stopped := s.stopped.Load(); stopped != nil {
		return *stopped
	}
	return time.Now()
}

// Skip moves the server's clock ahead, and stops it there.
func (s *Server) Skip(span time.Duration) { s.stopped.Store(new(s.now().Add(span))) }

// Token issues one that does not expire.
func (s *Server) Token(name string) string {
	s.t.Helper()
	token, err := tokens.Issue(s.Guard, name, 0)
	s.must(err)
	return token
}

// Records returns the server's log and its journal.
func (s *Server) Records() string {
	s.t.Helper()
	s.mu.Lock()
	text := s.log
	s.mu.Unlock()
	s.must(s.Guard.Store.After(0, func(entry store.Entry) bool {
		text += fmt.Sprintf("%+v %s\n", entry, entry.Detail)
		return true
	}))
	return text
}
