package dotenv

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"picket/internal/base/disk"
	"picket/internal/base/watch"

	"golang.org/x/sys/unix"
)

type kind int

const (
	dotenvFile kind = iota
	listed          // a folder whose subfolders are left alone
	searched
)

// A node is a folder or a dotenv file, as it was last seen.
type node struct {
	kind    kind
	stamp   stamp    // zero if it must be looked at again
	files   []string // of a folder: the paths of its dotenv files
	text    string   // of a file
	values  []string // in that text
	err     error
	watched bool // by the kernel
}

type stamp struct {
	inode         uint64
	size, changed int64
}

func stampOf(path string) stamp {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return stamp{size: -1}
	}
	return stamp{stat.Ino, stat.Size, stat.Ctim.Nano()}
}

func (n *node) stale(path string) bool { return n.stamp == stamp{} || n.stamp != stampOf(path) }

// IsFolder follows a link.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// isSkipped is true of what git, package managers and the system fill.
func isSkipped(path string) bool {
	switch filepath.Base(path) {
	case ".git", ".hg", "node_modules", "site-packages", "dist-packages", "__pycache__",
		".cache", ".npm", ".nvm", ".pnpm-store", ".cargo", ".rustup", ".gradle", ".m2", ".Trash":
		return true
	case "Library":
		return filepath.Dir(filepath.Dir(path)) == "/Users"
	}
	return strings.HasSuffix(path, "/pkg/mod") || slices.Contains([]string{"/proc", "/sys", "/dev"}, path)
}

// add returns the node of a path, which is looked at soon.
func (t *Tree) add(path string, as kind) *node {
	t.urgent = append(t.urgent, path)
	if n := t.nodes[path]; n != nil && n.kind == as {
		return n
	}
	n := &node{kind: as}
	t.nodes[path] = n
	delete(t.polled, path)
	delete(t.files, path)
	if as == dotenvFile {
		t.files[path] = n
	}
	return n
}

// meet takes in one entry of a folder.
func (t *Tree) meet(folder, name string, isDir bool) {
	parent := t.nodes[folder]
	if parent == nil || !isDir && !isDotenv(name) {
		return
	}
	path := filepath.Join(folder, name)
	switch {
	case !isDir:
		t.add(path, dotenvFile)
		if !slices.Contains(parent.files, path) {
			parent.files = append(parent.files, path)
		}
	case parent.kind != searched || isSkipped(path):
	case t.nodes[path] == nil && len(t.nodes)-len(t.files) >= maxFolders:
		t.full = true
	default:
		t.add(path, searched)
	}
}

// notice takes in the kernel's word that a path has changed, or that a folder has a new entry.
func (t *Tree) notice(path, entry string, isDir bool) {
	if entry != "" {
		t.meet(path, entry, isDir)
		path = filepath.Join(path, entry)
	}
	if n := t.nodes[path]; n != nil {
		n.stamp = stamp{}
		t.urgent = append(t.urgent, path)
	}
}

// The cost of a look, counted in folder entries.
const (
	stampCost  = 3
	folderCost = 20
	fileCost   = 100
)

// look reads a path again if it has changed, and returns what that cost.
func (t *Tree) look(path string) (cost int) {
	n := t.nodes[path]
	if n == nil || !n.stale(path) {
		return stampCost
	}
	// The watch comes first, so that no change falls between it and the reading.
	events := watch.NewEntries
	if n.kind == dotenvFile {
		events = watch.Content
	}
	n.watched = t.watcher != nil && t.watcher.Add(path, events)
	room := maxPolled
	if n.kind != dotenvFile {
		room /= 2 // files are met later, and matter more
	}
	if !n.watched && len(t.polled) < room {
		t.polled[path] = n
	}
	n.stamp = stampOf(path)
	if disk.IsFresh(n.stamp.changed, time.Now()) {
		n.stamp = stamp{}
	}
	if n.kind == dotenvFile {
		cost = t.readFile(path, n)
	} else {
		cost = t.list(path, n)
	}
	if errors.Is(n.err, fs.ErrNotExist) || errors.Is(n.err, unix.ENOTDIR) {
		t.forget(path)
	}
	return cost
}

func (t *Tree) readFile(path string, n *node) (cost int) {
	before := n.values
	n.text, n.err = read(path)
	n.values = secretsIn(n.text)
	if !slices.Equal(before, n.values) {
		t.version++
	}
	return fileCost
}

func (t *Tree) list(path string, n *node) (cost int) {
	// os.OpenFile would try to add each folder to the poller.
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		n.err = &fs.PathError{Op: "open", Path: path, Err: err}
		return folderCost
	}
	folder := os.NewFile(uintptr(fd), path)
	defer folder.Close()
	var entries []fs.DirEntry
	entries, n.err = folder.ReadDir(-1)
	n.files = nil
	for _, entry := range entries {
		t.meet(path, entry.Name(), entry.IsDir())
	}
	return folderCost + len(entries)
}

// forget drops what is gone. The root and a link to a missing file stay, since they can come back unannounced.
func (t *Tree) forget(path string) {
	n := t.nodes[path]
	n.err = nil
	if _, err := os.Lstat(path); err == nil || path == t.root {
		return
	}
	delete(t.nodes, path)
	delete(t.files, path)
	delete(t.polled, path)
}

// catchUp looks at the urgent paths, the shallowest first, and leaves to the background what exceeds the budget.
func (t *Tree) catchUp() {
	isWhole := !t.followed || searchesWhole.Load()
	if isWhole && t.lost {
		t.urgent = slices.AppendSeq(t.urgent, maps.Keys(t.nodes))
		t.lost = false
	}
	for spent := 0; len(t.urgent) > 0 && (spent < stepBudget || isWhole); {
		path := t.urgent[0]
		t.urgent = t.urgent[1:]
		spent += t.look(path)
	}
	t.behind = t.behind || len(t.urgent) > 0
	t.backlog = append(t.backlog, t.urgent...)
	t.urgent = nil
	sweepDue := t.lost || time.Now().After(t.sweepAt)
	if t.done == nil && (len(t.backlog) > 0 || sweepDue) {
		t.done = make(chan struct{})
		go t.work()
	}
}

// A sweep is followed by a rest of sweepRest times its length, within these bounds.
const (
	sweepRest = 50
	minRest   = time.Second
	maxRest   = 30 * time.Second
)

// work empties the backlog. With none, it sweeps: it checks every path, for the
// changes that neither the kernel nor polling has shown.
func (t *Tree) work() {
	started := time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.backlog) == 0 {
		t.backlog = slices.Collect(maps.Keys(t.nodes))
		t.lost = false
	}
	for len(t.backlog) > 0 {
		path := t.backlog[0]
		t.backlog = t.backlog[1:]
		urgent := len(t.urgent)
		t.look(path)
		t.backlog = append(t.backlog, t.urgent[urgent:]...)
		t.urgent = t.urgent[:urgent]
		// Questions are answered in between.
		t.mu.Unlock()
		runtime.Gosched()
		t.mu.Lock()
	}
	t.behind = t.lost
	t.sweepAt = time.Now().Add(max(minRest, min(sweepRest*time.Since(started), maxRest)))
	close(t.done)
	t.done = nil
}
