package hook

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"picket/internal/base/home"
	"picket/internal/base/strictjson"
	"picket/internal/core/call"
)

// No event says whether an MCP tool declares itself read-only, but a second process of the agent can be
// asked. It starts the servers again, outside the sandbox. So it runs only as a session starts, when the
// agent starts the same servers, and never once the model may have changed what they run.

const (
	hintsLifetime = 24 * time.Hour
	hintsPatience = 5 * time.Second // of a call, and well within the hook's own time
)

// Hinted is a dialect whose agent can be asked for the hints of its MCP tools.
type Hinted interface {
	// RunsUnvettedTools reports whether a session that is starting may come to need the hints.
	RunsUnvettedTools(x Exchange) bool
	// Servers returns all that decides which MCP servers the session has. It is empty if it has none.
	Servers(x Exchange) string
	// Inquiry says how to ask.
	Inquiry(x Exchange) (Inquiry, error)
}

// Hints says of each tool, by the name that a hook is told, whether it is read-only.
type Hints map[string]bool

// Add counts a name that two tools share as read-only only if both are.
func (h Hints) Add(tool string, isReadOnly bool) {
	other, isShared := h[tool]
	h[tool] = isReadOnly && (other || !isShared)
}

// A lookup is the asking for one process of an agent, in one folder.
type lookup struct {
	mutex   sync.Mutex
	hints   Hints
	ended   bool
	changed chan struct{} // closed and replaced at each change
}

type lookupKey struct {
	agent int
	cwd   string
}

var lookups sync.Map

func (x Exchange) lookupKey() lookupKey {
	pid, _ := findAgent(x.parent)
	return lookupKey{pid, x.session.Cwd()}
}

// startLookup does not wait. If it fails, no tool counts as read-only.
func (x Exchange) startLookup() {
	hinted, ok := x.dialect.(Hinted)
	startsServers := slices.Contains([]string{"startup", "resume", "fork"}, x.Source)
	if !ok || !startsServers {
		return
	}
	x.parent, _ = findAgent(x.parent) // any shell in between ends with the hook
	l := &lookup{changed: make(chan struct{})}
	if _, isKnown := lookups.LoadOrStore(x.lookupKey(), l); isKnown {
		return
	}
	path := x.hintsFile(hinted)
	saved := readHints(path)
	if path == "" || saved != nil || !hinted.RunsUnvettedTools(x) {
		l.update(saved, true)
		return
	}
	go func() {
		hints, err := x.inquire(hinted, func(hints Hints) { l.update(hints, false) })
		if err == nil {
			saveHints(path, hints)
		}
		l.update(hints, true)
	}()
}

func (l *lookup) update(hints Hints, ended bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if hints != nil {
		l.hints = maps.Clone(hints)
	}
	l.ended = ended
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *lookup) await(tool string) (isReadOnly, isSettled bool) {
	timeout := time.After(hintsPatience)
	for {
		l.mutex.Lock()
		isReadOnly, isListed := l.hints[tool]
		isSettled := isListed || l.ended
		changed := l.changed
		l.mutex.Unlock()
		if isSettled {
			return isReadOnly, true
		}
		select {
		case <-changed:
		case <-timeout:
			return false, false
		}
	}
}

// vetting is about the event's MCP tool. It is not settled while the tool's server is still being asked.
func (x Exchange) vetting() (vetting call.Vetting, isSettled bool) {
	if x.dialect.Vets(x) {
		return call.Vetted, true
	}
	isReadOnly, isSettled := x.isReadOnly()
	if isReadOnly {
		return call.Vetted, true
	}
	return call.Unvetted, isSettled
}

func (x Exchange) isReadOnly() (isReadOnly, isSettled bool) {
	hinted, ok := x.dialect.(Hinted)
	if !ok {
		return false, true
	}
	if l, found := lookups.Load(x.lookupKey()); found {
		return l.(*lookup).await(x.Tool)
	}
	return readHints(x.hintsFile(hinted))[x.Tool], true // the daemon is younger than the session
}

// hintsFile is empty for a session with no servers.
func (x Exchange) hintsFile(hinted Hinted) string {
	servers := hinted.Servers(x)
	if servers == "" {
		return ""
	}
	digest := sha256.Sum256([]byte(x.session.Cwd() + "\x00" + servers))
	return filepath.Join(x.session.Guard().Dirs.State, home.Hints, fmt.Sprintf("%s-%x", x.dialect.Info().ID, digest))
}

func isStale(path string) bool {
	info, err := os.Stat(path)
	return err != nil || time.Since(info.ModTime()) > hintsLifetime
}

func readHints(path string) (hints Hints) {
	if isStale(path) || strictjson.Unmarshal([]byte(ReadSettings(path)), &hints) != nil {
		return nil
	}
	return hints
}

// saveHints only spares the next session the asking, so it may fail.
func saveHints(path string, hints Hints) {
	others, _ := os.ReadDir(filepath.Dir(path))
	for _, entry := range others {
		other := filepath.Join(filepath.Dir(path), entry.Name())
		if isStale(other) {
			_ = os.Remove(other)
		}
	}
	if text, err := strictjson.Marshal(hints); err == nil {
		_ = home.WriteFile(path, text, 0o600)
	}
}
