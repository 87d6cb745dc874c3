// Package admit keeps what the policy forbids out of a session's history, and puts
// the values back where a tool needs them. Start with [Session.Admit] and [Session.Restore].
package admit

import (
	"maps"
	"sync"

	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/scan"
	"picket/internal/policy"
	"picket/internal/store"
)

// Config is what admission needs of a session.
type Config struct {
	ID       string
	Cwd      string
	Policy   *policy.Watcher
	Known    *policy.Known
	Scanners *Scanners
	Store    *store.Store // for reading, and for floods
	Record   func(store.Change) error
	// Analyze says what a call does.
	Analyze func(Call) (call.Op, []action.Action)
}

// Session admits the content of one conversation.
type Session struct {
	config Config
	memory memory
}

// memory is what a session remembers of its findings. None of it is stored.
type memory struct {
	sync.Mutex
	written   map[string]string // by placeholder, the values that the model wrote itself
	elsewhere map[string]bool   // placeholders that came by any other route
	recorded  map[string]bool   // so that a stream and its final text make one entry
	sources   []*sourceSet      // of the latest calls
	views     []*dotenvView     // likewise
	printed   printedDotenv
	passwords []string // the short ones that a secret manager has printed
}

// NewSession carries on from the latest [Admission.Written], if there is one.
func NewSession(config Config, written map[string]string) *Session {
	s := &Session{config: config}
	s.memory.written = map[string]string{}
	maps.Copy(s.memory.written, written)
	return s
}

// Scanner returns the session's scanner, with the values that it knows.
func (s *Session) Scanner() (*scan.Scanner, error) { return s.ScannerFor(s.config.Policy.Current()) }

// ScannerFor is [Session.Scanner] for a caller that has just got the session's policy.
func (s *Session) ScannerFor(current *policy.Policy) (*scan.Scanner, error) {
	scanner, err := s.config.Scanners.For(current)
	if err != nil {
		return nil, err
	}
	return s.config.Known.Scanner(scanner, s.config.Scanners.heldKeys()...), nil
}
