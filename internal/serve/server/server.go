// Package server is `picket serve` for other machines: admission, signing, the
// egress and the OpenShell middleware on one HTTPS port. Start with [Run]. It
// keeps nothing that another replica on the same database would need.
package server

import (
	"cmp"
	"container/list"
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"picket/internal/base/hint"
	"picket/internal/egress"
	"picket/internal/guard"
	"picket/internal/policy"
	"picket/internal/serve/openshell"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 15 * time.Minute
	// recheckAfter is how long the certificate and the readiness are taken as known.
	recheckAfter = time.Second
	warnEvery    = time.Minute
)

// Config says how to serve.
type Config struct {
	Receipts *egress.Receipts
	Ready    func(address string) // called once it accepts
	Warn     func(error)          // told of failures whose cause no client learns
	// LimitMemory, if set, is told each second how much the whole process should keep within.
	LimitMemory func(bytes int64)
}

type server struct {
	Config
	guard       *guard.Guard
	egress      *egress.Handler
	openshell   *openshell.Middleware
	limits      limits
	memory      memory
	connections connections
	metrics     metrics
	ready       func() (struct{}, error)

	mu     sync.Mutex
	warned time.Time
}

// Run listens as the user's [server] says, if there is one, until ctx ends. It
// then lets the requests that are under way finish, for as long as the policy allows.
func Run(ctx context.Context, config Config) error {
	s := &server{
		Config:    config,
		guard:     config.Receipts.Guard(),
		egress:    egress.NewHandler(config.Receipts),
		openshell: openshell.New(config.Receipts),
	}
	s.memory.byHolder = map[string]holding{}
	s.connections.open = map[net.Conn]*list.Element{}
	settings := s.awaitPolicy(ctx)
	if settings.Listen == "" {
		return nil
	}
	s.connections.limit = func() int {
		return cmp.Or(s.guard.UserPolicy().Egress.Server.MaxConnections, settings.MaxConnections)
	}
	if s.LimitMemory != nil {
		go s.limitMemory(ctx)
	}
	s.ready = recheck(func() (struct{}, error) { return struct{}{}, s.check() })
	certificate, err := s.certificate(settings)
	if err == nil && settings.OpenShell != nil {
		err = openshell.CheckKey(settings.OpenShell)
	}
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", settings.Listen)
	if err != nil {
		return hint.Errorf("the server cannot listen: %w", err).
			With("free the port, or choose another with `listen` under [server]")
	}
	https := &http.Server{
		Handler: s.routes(), ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: 64 << 10,
		TLSConfig: &tls.Config{
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate() },
		},
		ConnState: s.connections.follow,
		ErrorLog:  log.New(io.Discard, "", 0), // it would hold what peers send
	}
	defer https.Close()
	failed := make(chan error, 1)
	go func() { failed <- https.ServeTLS(listener, "", "") }()
	s.Ready(settings.Listen)
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), settings.Drain)
	defer cancel()
	if https.Shutdown(drain) != nil {
		s.Warn(hint.Errorf("cut the requests that were still under way").
			With("raise `drain` under [server] to wait longer"))
	}
	return nil
}

// awaitPolicy waits while the policy is broken, since it may have a [server].
func (s *server) awaitPolicy(ctx context.Context) policy.Server {
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		current := s.guard.UserPolicy()
		if !current.LacksGoodVersion() {
			return current.Egress.Server
		}
		s.warn(brokenPolicy(current))
	}
	return policy.Server{}
}

// certificate follows a renewal, and keeps the last good pair while the two
// files do not match.
func (s *server) certificate(settings policy.Server) (func() (*tls.Certificate, error), error) {
	var current *tls.Certificate
	get := recheck(func() (*tls.Certificate, error) {
		pair, err := loadPair(settings)
		if err == nil {
			current = pair
			return current, nil
		}
		if current == nil {
			return nil, err
		}
		s.warn(err)
		return current, nil
	})
	_, err := get()
	return get, err
}

func loadPair(settings policy.Server) (*tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(settings.CertFile, settings.KeyFile)
	if err != nil {
		return nil, hint.Errorf("cannot load the server's certificate: %w", err).
			With("cert_file and key_file under [server] must be a matching pair in PEM, with no passphrase")
	}
	return &pair, nil
}

// recheck shares one answer among the callers of a moment, who need no token.
func recheck[T any](find func() (T, error)) func() (T, error) {
	var (
		mu    sync.Mutex
		found time.Time
		value T
		err   error
	)
	return func() (T, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(found) > recheckAfter {
			value, err = find()
			found = time.Now()
		}
		return value, err
	}
}

// warn keeps an outage from flooding the log.
func (s *server) warn(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.warned) > warnEvery {
		s.warned = time.Now()
		s.Warn(err)
	}
}
