package admit

import (
	"sync"

	"picket/internal/core/scan"
	"picket/internal/policy"
	"picket/internal/store"
)

// Scanners is what the scanners of all sessions share.
type Scanners struct {
	placeholderKey []byte

	mu   sync.Mutex
	held map[string][]string // by provider, the known values in its key
}

// NewScanners makes placeholders under a key of the store's.
func NewScanners(db *store.Store) *Scanners {
	return &Scanners{placeholderKey: db.Key("placeholder"), held: map[string][]string{}}
}

// For returns a policy's scanner, which has no known values.
func (s *Scanners) For(current *policy.Policy) (*scan.Scanner, error) {
	return current.Scanner(s.placeholderKey)
}

// ForOpenShell is [Scanners.For] for a body that will pass through OpenShell.
func (s *Scanners) ForOpenShell(current *policy.Policy) (*scan.Scanner, error) {
	return current.OpenShellScanner(s.placeholderKey)
}

// HoldKey makes a provider's key a known value in every session. No rule can stop
// a script that prints it, and it may have no form that a detector knows.
func (s *Scanners) HoldKey(provider, key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held[provider] = scan.KnownValues(map[string]string{"API_KEY": key})
}

func (s *Scanners) heldKeys() (keys []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, values := range s.held {
		keys = append(keys, values...)
	}
	return keys
}
