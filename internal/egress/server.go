package egress

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"picket/internal/base/hint"
)

const (
	followEvery   = time.Second
	headerTimeout = 30 * time.Second
	// idleTimeout is longer than clients keep a connection, so that they close first.
	idleTimeout = 15 * time.Minute
)

// Server listens for as long as the user's policy has a provider.
type Server struct {
	handler *Handler
	http    *http.Server

	mu       sync.Mutex
	address  string
	listener net.Listener
	closed   bool
}

// NewServer listens on nothing until [Server.Follow] is called.
func NewServer(receipts *Receipts) *Server {
	handler := NewHandler(receipts)
	return &Server{handler: handler, http: newHTTPServer(handler)}
}

func newHTTPServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          silent(),
	}
}

// Run follows edits to the policy until ctx ends, and then ends every stream.
// It keeps trying to listen, and gives each new failure to report, which may be nil.
func (s *Server) Run(ctx context.Context, report func(error)) {
	defer s.Close()
	ticker := time.NewTicker(followEvery)
	defer ticker.Stop()
	for reported := ""; ; {
		if err := s.Follow(); err == nil {
			reported = ""
		} else if report != nil && ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			report(err)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// Follow listens where the policy says at this moment. Streams that are open go
// on. If the policy is broken and has no last good version, it stays where it is, and refuses.
func (s *Server) Follow() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errors.New("the egress has stopped")
	}
	current := s.handler.guard.UserPolicy()
	address := ""
	if len(current.Egress.Providers) > 0 && !current.Egress.Direct() {
		address = current.Egress.Listen()
	}
	// So that a key is known before its first use. A command is not run unasked.
	for _, provider := range current.Egress.Providers {
		if provider.KeyFile != "" || provider.KeyEnv != "" {
			_, _ = s.handler.key(&provider) // a request and the doctor report the error
		}
	}
	if current.LacksGoodVersion() || address == s.address {
		return nil
	}
	s.stopListening()
	if address == "" {
		return nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return hint.Errorf("the egress cannot listen: %w", err).
			With("free the port, or choose another with `listen` under [egress] in %s", s.handler.guard.Dirs.Policy())
	}
	s.address = address
	s.listener = listener
	go s.http.Serve(listener) //nolint:errcheck // it ends only when the listener is closed
	return nil
}

// CheckKeys reads every provider's key as a request would, and names the
// variables of env that hold one too. Under a signer it tries the token instead.
func (s *Server) CheckKeys(env map[string]string) (holders []string, err error) {
	egress := &s.handler.guard.UserPolicy().Egress
	if egress.Signer != nil {
		return nil, s.handler.checkSigner(egress)
	}
	for _, provider := range egress.Providers {
		key, err := s.handler.key(&provider)
		if err != nil {
			return nil, err
		}
		for name, value := range env {
			if strings.TrimSpace(value) == key {
				holders = append(holders, name)
			}
		}
	}
	slices.Sort(holders)
	return slices.Compact(holders), nil
}

func (s *Server) stopListening() {
	if s.listener != nil {
		s.listener.Close()
	}
	s.address = ""
	s.listener = nil
}

// Close ends every stream, and listens no more.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.stopListening()
	s.http.Close()
	s.handler.transport.CloseIdleConnections()
}
