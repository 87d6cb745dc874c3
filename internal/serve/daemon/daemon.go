// Package daemon serves a user's agents on a private Unix socket, and is their
// Go client. Start with [Serve], or with [Connect]. It translates lines to and
// from the guard, and decides nothing. docs/developers/protocol.md describes the wire.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/runner"
	"picket/internal/egress"
	"picket/internal/guard"
	"picket/internal/policy/dotenv"
	"picket/internal/store"
)

// Config says how to serve.
type Config struct {
	Dirs    home.Dirs
	Version string
	Idle    time.Duration // exit after this long with nobody connected; zero for never
	Warn    func(error)   // told when the egress cannot listen, or pruning fails; may be nil
	Ready   func()        // called once the socket accepts; may be nil
	// Beside, if set, runs with the daemon's receipts until the daemon stops. Its error stops the daemon.
	Beside func(context.Context, *egress.Receipts) error
}

// ErrRunning is returned by [Serve] when the user already has a daemon.
var ErrRunning = errors.New("the daemon is already running")

type server struct {
	Config
	guard    *guard.Guard
	receipts *egress.Receipts
	egress   *egress.Server
	wire     *egress.WireServer
	binary   binary
	stop     context.CancelFunc

	mu          sync.Mutex
	connections int
	idle        *time.Timer
}

// Serve runs the daemon until ctx ends, it has been idle, or a newer binary
// wants its place.
func Serve(ctx context.Context, config Config) (failure error) {
	if err := config.Dirs.MakeState(); err != nil {
		return err
	}
	lock, err := takeLock(config.Dirs)
	if err != nil {
		return err
	}
	defer lock.Close()
	db, err := store.OpenChosen(config.Dirs.State)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := db.Bind(config.Dirs.State); err != nil {
		return err
	}
	dotenv.Follow()
	g := guard.New(guard.Config{Dirs: config.Dirs, Store: db, Probe: runner.Probe, Plugins: plugins()})
	stopCheckpoints := g.KeepCheckpoints(checkpointPatience)
	defer stopCheckpoints()
	s := &server{Config: config, guard: g, receipts: egress.NewReceipts(g)}
	if s.binary, err = ownBinary(); err != nil {
		return err
	}
	if err := db.Check(); err != nil {
		return err
	}
	db.Warn = config.Warn
	s.guard.Retention.PruneSoon()
	sweep(config.Dirs)
	// The egress listens first, since clients take the socket for a sign that all is ready.
	s.egress = egress.NewServer(s.receipts)
	defer s.egress.Close()
	_ = s.egress.Follow() // Run reports a failure
	s.wire = s.egress.NewWire(wireClient)
	defer s.wire.Close()
	_ = s.wire.Follow() // the hooks report a failure
	listener, err := listen(config.Dirs)
	if err != nil {
		return err
	}
	defer os.Remove(config.Dirs.Socket())

	var handlers sync.WaitGroup
	var besideErr error
	defer func() {
		handlers.Wait()
		failure = besideErr
	}()
	ctx, s.stop = context.WithCancel(ctx)
	defer s.stop()
	context.AfterFunc(ctx, func() { listener.Close() })
	context.AfterFunc(ctx, stopCheckpoints) // or a handler would wait for a long one
	s.count(0)
	handlers.Go(func() { s.leaveIfOrphaned(ctx, lock) })
	handlers.Go(func() { s.followPolicy(ctx) })
	handlers.Go(func() { s.sweepForDeadRunners(ctx) })
	handlers.Go(func() { s.egress.Run(ctx, config.Warn) })
	handlers.Go(func() { s.wire.Run(ctx) })
	if config.Ready != nil {
		config.Ready()
	}
	if config.Beside != nil {
		handlers.Go(func() {
			if besideErr = config.Beside(ctx, s.receipts); besideErr != nil {
				s.stop()
			}
		})
	}
	for {
		conn, err := listener.Accept()
		if ctx.Err() != nil {
			return nil //nolint:nilerr // the listener was closed on purpose
		}
		if err != nil { // out of descriptors, say: the sessions that are connected carry on
			time.Sleep(50 * time.Millisecond)
			continue
		}
		s.count(+1)
		handlers.Go(func() {
			defer s.count(-1)
			newConnection(s, conn).serve(ctx)
		})
	}
}

// count tracks connections, and runs the idle timer while there are none.
func (s *server) count(change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.idle != nil {
		s.idle.Stop()
	}
	s.connections += change
	if s.connections == 0 && s.Idle > 0 {
		s.idle = time.AfterFunc(s.Idle, s.stopIdle)
	}
}

// stopIdle lets the pruning of the journal finish first, and keeps the port of a wire that is in use.
func (s *server) stopIdle() {
	if s.guard.Store.Maintaining() || s.wire.IsInUse() {
		s.count(0)
		return
	}
	s.stop()
}

// leaveIfOrphaned stops a daemon whose folder or socket was removed: nobody new
// can reach it, and it would hold the lock or write to a deleted journal.
func (s *server) leaveIfOrphaned(ctx context.Context, lock *os.File) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			held, _ := lock.Stat()
			named, _ := os.Stat(lock.Name())
			if _, err := os.Stat(s.Dirs.Socket()); err != nil || !os.SameFile(held, named) {
				s.stop()
			}
		}
	}
}

// listen replaces any socket that is there: under the lock it can only be stale.
func listen(dirs home.Dirs) (listener *net.UnixListener, err error) {
	if err := os.Remove(dirs.Socket()); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, hint.Errorf("cannot replace the old socket: %w", err).With("remove it by hand")
	}
	err = withAddress(dirs, func(address string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", dirs.Socket(), err)
	}
	listener.SetUnlinkOnClose(false)
	return listener, os.Chmod(dirs.Socket(), 0o600)
}
