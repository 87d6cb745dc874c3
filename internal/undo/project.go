package undo

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
	"picket/internal/policy"
	"picket/internal/undo/vault"
)

// Project is one project's checkpoints.
type Project struct {
	shelf *Shelf
	root  string
	// trees are the folders that are saved whole: the root, and git's folder if that lies
	// elsewhere. A folder such as the home folder has none.
	trees []string
	repo  *gitrepo.Repo // as it was at first; may be nil
	spare string        // the name under which a file is written before it takes its place

	users    int                 // under the shelf's lock
	sessions map[string]*Session // likewise

	// These are read while a checkpoint is under way.
	wanted   atomic.Pointer[policy.Undo]
	progress atomic.Int64 // entries that the running checkpoint has seen
	report   atomic.Pointer[report]

	mu       sync.Mutex
	settings policy.Undo
	vault    *vault.Vault
	watching watching
	calls    []*call        // those that are running, the oldest first
	gaps     map[string]gap // by folder
	tidied   tidied
}

func newProject(shelf *Shelf, root string) (*Project, error) {
	contents, err := vault.New(shelf.fileOf(root), shelf.digest("vault", root))
	p := &Project{
		shelf:    shelf,
		root:     root,
		repo:     gitrepo.Find(root),
		spare:    fmt.Sprintf(".picket-undo-%x", shelf.digest("spare", root)[:6]),
		sessions: map[string]*Session{},
		vault:    contents,
		gaps:     map[string]gap{},
	}
	p.report.Store(&report{})
	if isTooBroad(root, shelf.config.Dirs.User) {
		p.report.Store(&report{gaps: broadGap})
		return p, err
	}
	p.trees = []string{root}
	if p.repo != nil && !home.Within(p.repo.Common, root) {
		p.trees = append(p.trees, p.repo.Common)
	}
	return p, err
}

// isTooBroad reports whether a folder is one in which other programs work all the time.
func isTooBroad(root, userHome string) bool {
	info, err := os.Stat(root)
	isShared := err == nil && info.Mode()&os.ModeSticky != 0
	return isShared || home.Within(realPath(userHome), root)
}

// Root is the project's folder.
func (p *Project) Root() string { return p.root }

// rest gives back the watcher and the vault's memory.
func (p *Project) rest() {
	p.watching.stop()
	p.vault.Close()
}

var errClosed = errors.New("the daemon is stopping")

// locked does some work on the project. If that fails, nothing of it stays that was not committed.
func (p *Project) locked(work func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.attempt(work)
}

func (p *Project) attempt(work func() error) (err error) {
	if p.shelf.ctx.Err() != nil {
		return errClosed
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = hint.Errorf("internal error (%T) in a checkpoint", cause).
				With("this is a bug in Picket; please report it")
		}
		if err != nil {
			p.vault.Close()
			p.watching.complete = false
		}
	}()
	if wanted := p.wanted.Load(); !wanted.Equal(p.settings) {
		p.settings = *wanted
		p.watching.complete = false
	}
	return work()
}

// ErrBusy says that a checkpoint is still under way. It goes on in the background.
var ErrBusy = errors.New("the checkpoint is still being saved")

// A task is work on a project in the background.
type task struct {
	done           chan struct{}
	err            error
	started, ended time.Time
}

// start also tidies up afterwards, when nobody waits any longer.
func (p *Project) start(work func() error) *task {
	t := &task{done: make(chan struct{}), started: time.Now()}
	p.shelf.mu.Lock()
	p.users++
	p.shelf.mu.Unlock()
	started := p.shelf.spawn(func() {
		defer p.Release()
		t.err = p.locked(work)
		t.ended = time.Now()
		close(t.done)
		_ = p.locked(p.tidy) // the next checkpoint meets the same fault, and tells of it
		p.shelf.noteUse(p)
	})
	if !started {
		t.err = errClosed
		close(t.done)
	}
	return t
}

// do waits as long as it takes.
func (p *Project) do(work func() error) error {
	t := p.start(work)
	<-t.done
	return t.err
}

func (t *task) isDone() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

func (t *task) wait(patience time.Duration) error {
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case <-t.done:
		return t.err
	case <-timer.C:
		return ErrBusy
	}
}

// ifCurrent does quick work at once, if the vault is known to be up to date and the work accepts that.
func (p *Project) ifCurrent(work func() (done bool)) (done bool) {
	if !p.mu.TryLock() {
		return false
	}
	defer p.mu.Unlock()
	_ = p.attempt(func() error { // without an answer the caller takes the slow way
		done = p.isCurrent() && work()
		return nil
	})
	return done
}
