package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"picket/internal/base/hint"
	"picket/internal/policy/wire"
)

// WireServer is the proxy that redacts the requests of agents which carry no receipts. It has a port of its own,
// since the egress's is the same for every user and may be open to other machines.
type WireServer struct {
	handler *Handler
	clients func(agent string) (wire.Client, bool)
	http    *http.Server
	used    atomic.Bool
	open    atomic.Int64 // requests

	mu       sync.Mutex
	address  wire.Address
	listener net.Listener
	closed   bool
}

// NewWire shares the egress's keys and connections. It listens on nothing until [WireServer.Follow] is called.
func (s *Server) NewWire(clients func(agent string) (wire.Client, bool)) *WireServer {
	server := &WireServer{handler: s.handler, clients: clients}
	server.http = newHTTPServer(server)
	return server
}

// Run follows the address, and keeps trying a port that is taken, until ctx ends.
func (s *WireServer) Run(ctx context.Context) {
	defer s.Close()
	ticker := time.NewTicker(followEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			_ = s.Follow() // the hooks report a failure
		}
	}
}

// Follow listens on the user's address, if there is one, and tells the guard whether that failed.
func (s *WireServer) Follow() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errors.New("the wire has stopped")
	}
	err := s.listen(wire.Load(s.handler.guard.Dirs))
	s.handler.guard.Wire.SetFault(err)
	return err
}

func (s *WireServer) listen(address wire.Address) error {
	if address == s.address && s.listener != nil {
		return nil
	}
	s.stopListening()
	s.address = address
	if !address.Exists() {
		return nil
	}
	listener, err := net.Listen("tcp", address.Host())
	if err != nil {
		return hint.Errorf("another program has the wire's port (%w)", err).
			With("run `picket init`, which moves the wire, and start the agent again")
	}
	s.listener = listener
	either := eitherListener{listener, &tls.Config{GetCertificate: s.certificate}}
	go s.http.Serve(either) //nolint:errcheck // it ends only when the listener is closed
	return nil
}

func (s *WireServer) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return wire.LoadCertificate(s.handler.guard.Dirs)
}

// IsBusy reports whether a request or its reply is under way.
func (s *WireServer) IsBusy() bool { return s.open.Load() > 0 }

func (s *WireServer) currentAddress() wire.Address {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.address
}

// IsInUse reports whether an agent has used the wire. Its next request may come with no hook before it.
func (s *WireServer) IsInUse() bool { return s.used.Load() && s.currentAddress().Exists() }

func (s *WireServer) stopListening() {
	if s.listener != nil {
		s.listener.Close()
		s.listener = nil
	}
}

// Close ends every stream, and listens no more.
func (s *WireServer) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.stopListening()
	s.http.Close()
}
