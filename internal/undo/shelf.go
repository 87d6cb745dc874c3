// Package undo saves a project before each call that may change it, and takes calls back.
// Start with [NewShelf]; then [Shelf.Join] for an agent's session, or [Shelf.Find] for a person.
//
// Each project has a [vault.Vault]. A checkpoint brings the vault's listings up to date, and
// logs every difference as a change of the call that is running, or of none. An undo reads
// that log backwards. It replaces only what it has just saved, and only if that is still
// what the call left. docs/reference/undo.md has the rules.
package undo

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"picket/internal/base/disk"
	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/policy"
)

// Config is what a shelf needs.
type Config struct {
	Dirs home.Dirs
	Key  []byte
	Now  func() time.Time
	// BelievedTime is the time by which old checkpoints are dropped.
	BelievedTime func() (time.Time, error)
	// Reserve is how many bytes of the disk are left free, but at most a twentieth of it.
	Reserve int64
	// Patience is how long a session waits for the work that follows a checkpoint.
	Patience time.Duration
	// NoWatching has each checkpoint look at every file, as it does where the kernel tells of no change.
	NoWatching bool
}

// Shelf holds the checkpoints of all of a user's projects. Only one may be open at a time.
type Shelf struct {
	config  Config
	state   string          // Picket's own folder, after links
	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	working sync.WaitGroup

	mu     sync.Mutex
	recent []*Project // those in use, the latest first
}

// NewShelf touches no file.
func NewShelf(config Config) *Shelf {
	shelf := &Shelf{config: config, state: realPath(config.Dirs.State)}
	shelf.ctx, shelf.cancel = context.WithCancel(context.Background())
	return shelf
}

// Close stops the checkpoints that are under way, and returns when nothing more is written.
func (s *Shelf) Close() {
	s.mu.Lock()
	s.cancel()
	projects := slices.Clone(s.recent)
	s.mu.Unlock()
	for _, p := range projects {
		p.mu.Lock()
		p.rest()
		p.mu.Unlock()
	}
	s.working.Wait()
}

// spawn runs work in the background, unless the shelf is closed.
func (s *Shelf) spawn(work func()) (started bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.working.Go(work)
	return true
}

func (s *Shelf) folder() string { return folderIn(s.config.Dirs) }

func folderIn(dirs home.Dirs) string { return filepath.Join(dirs.State, "undo") }

// HasCheckpoints reports whether any project was ever saved.
func HasCheckpoints(dirs home.Dirs) bool { return disk.Exists(folderIn(dirs)) }

const vaultSuffix = ".db"

func (s *Shelf) digest(purpose, text string) []byte {
	mac := hmac.New(sha256.New, s.config.Key)
	mac.Write([]byte(purpose + "\x00" + text))
	return mac.Sum(nil)
}

func (s *Shelf) fileOf(root string) string {
	return filepath.Join(s.folder(), hex.EncodeToString(s.digest("file", root)[:12])+vaultSuffix)
}

// acquire must be followed by [Project.Release].
func (s *Shelf) acquire(root string, settings policy.Undo) (*Project, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.recent, func(p *Project) bool { return p.root == root })
	if i < 0 {
		p, err := newProject(s, root)
		if err != nil {
			return nil, err
		}
		i = len(s.recent)
		s.recent = append(s.recent, p)
	}
	p := s.recent[i]
	p.users++
	p.wanted.Store(&settings)
	return p, nil
}

// Find returns the project whose checkpoints hold a folder. That is not always the git
// work tree around it: a call may have deleted .git. The caller must [Project.Release] it.
func (s *Shelf) Find(cwd string, settings func(root string) policy.Undo) (*Project, error) {
	cwd = realPath(cwd)
	for root := cwd; ; root = filepath.Dir(root) {
		if disk.Exists(s.fileOf(root)) {
			return s.acquire(root, settings(root))
		}
		if disk.Exists(filepath.Join(root, ".git")) || root == filepath.Dir(root) {
			return nil, hint.Errorf("there are no checkpoints of %s", home.Project(cwd)).
				With("run this in the folder where the agent worked")
		}
	}
}

// Release ends one use of the project. After the last, it stops watching.
func (p *Project) Release() {
	s := p.shelf
	s.mu.Lock()
	p.users--
	isLast := p.users == 0
	s.mu.Unlock()
	if !isLast {
		return
	}
	s.spawn(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.isUsed() {
			return
		}
		p.rest()
		s.mu.Lock()
		defer s.mu.Unlock()
		if p.users == 0 { // nobody has taken it up while its file was being closed
			s.recent = slices.DeleteFunc(s.recent, func(other *Project) bool { return other == p })
		}
	})
}

func (p *Project) isUsed() bool {
	p.shelf.mu.Lock()
	defer p.shelf.mu.Unlock()
	return p.users > 0
}

// An open vault takes memory, and a watcher one of the user's few inotify instances.
const (
	maxOpenVaults = 2
	maxWatched    = 12
)

// noteUse has the projects that were used longer ago give back what they can do without.
func (s *Shelf) noteUse(used *Project) {
	s.mu.Lock()
	if i := slices.Index(s.recent, used); i > 0 {
		s.recent = slices.Insert(slices.Delete(s.recent, i, i+1), 0, used)
	}
	projects := slices.Clone(s.recent)
	s.mu.Unlock()
	for i, p := range projects {
		if i < maxOpenVaults || !p.mu.TryLock() {
			continue
		}
		p.vault.Close()
		if i >= maxWatched {
			p.rest()
		}
		p.mu.Unlock()
	}
}

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
