package known

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"picket/internal/base/home"
)

// How long a record holds. Its subject changes with the settings that it rests on.
const (
	week    = 7 * 24 * time.Hour
	forever = 10 * 365 * 24 * time.Hour
	// afterSilence spares each connection the wait for a client or an index that names nothing.
	afterSilence = 10 * time.Minute
)

// record is one answer, in a file that confined commands cannot see.
type record struct {
	Addresses []string  `json:"addresses"`
	Expires   time.Time `json:"expires"`
}

func (u user) folder() string { return filepath.Join(u.profile.IndexDir, "hosts") }

func (u user) recordOf(subject string) string {
	return filepath.Join(u.folder(), fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(subject))))
}

func (u user) recall(subject string) (addresses []string, found bool) {
	var stored record
	text, err := os.ReadFile(u.recordOf(subject))
	if err != nil || json.Unmarshal(text, &stored) != nil || time.Now().After(stored.Expires) {
		return nil, false
	}
	return stored.Addresses, true
}

// remember keeps no login. If it fails, the host stays unknown, and so asks.
func (u user) remember(subject string, addresses []string, lifetime time.Duration) {
	var stored record
	for _, address := range addresses {
		index, ok := parseIndex(FileHost, address)
		if !ok {
			continue
		}
		if index.PathTokens != nil {
			index.URL.Path = "/"
		}
		stored.Addresses = append(stored.Addresses, index.URL.String())
	}
	if stored.Addresses == nil {
		lifetime = afterSilence
	}
	stored.Expires = time.Now().Add(lifetime)
	text, _ := json.Marshal(stored) // plain data
	_ = home.WriteFile(u.recordOf(subject), text, 0o600)
}

func (u user) makeScratch() (string, error) {
	if err := os.MkdirAll(u.folder(), 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(u.folder(), "asking-")
}
