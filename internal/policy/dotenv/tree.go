package dotenv

import (
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"picket/internal/base/watch"
)

const (
	// maxFolders bounds the search. Folders beyond it are read when a call names them.
	maxFolders = 50_000
	// stepBudget is the work that one question may cause, counted in folder entries.
	stepBudget = 3000
	// maxPolled is how many paths that the kernel does not watch are checked at each question.
	maxPolled = 400
	// searchPatience is how long a call waits for a search that is under way.
	searchPatience = 250 * time.Millisecond
)

// A Tree holds the secrets of the dotenv files below one folder. It is safe for concurrent use.
type Tree struct {
	root     string
	followed bool

	mu      sync.Mutex
	nodes   map[string]*node
	files   map[string]*node // those of the nodes that are dotenv files
	polled  map[string]*node // the first nodes that the kernel does not watch
	watcher *watch.Watcher   // nil if the kernel tells nothing
	version int              // rises when a file's secrets change
	full    bool             // the search stopped at maxFolders

	urgent  []string      // paths to look at now, in order
	backlog []string      // those that had to be left to the background
	done    chan struct{} // closed when the background has finished; nil if it is idle
	sweepAt time.Time
	lost    bool // the kernel dropped changes, so a sweep is due
	behind  bool // the background has changes to take in, and no call has waited for it yet
}

// shared holds the trees of a process that follows them.
var shared struct {
	sync.Mutex
	trees map[string]weak.Pointer[Tree]
}

// Follow makes the trees that this process opens from now on fit for long use.
// Sessions share them, the kernel reports changes where it can, and a large one
// is searched in the background. Otherwise a tree is searched whole at first use.
func Follow() {
	shared.Lock()
	defer shared.Unlock()
	if shared.trees == nil {
		shared.trees = map[string]weak.Pointer[Tree]{}
	}
}

// FollowWhole is [Follow] for a process whose questions can wait, so that no answer misses a change that is known.
func FollowWhole() {
	Follow()
	searchesWhole.Store(true)
}

var searchesWhole atomic.Bool

// Open reads nothing until the tree is asked.
func Open(root string) *Tree {
	shared.Lock()
	defer shared.Unlock()
	if shared.trees == nil {
		return newTree(root, false)
	}
	maps.DeleteFunc(shared.trees, func(_ string, tree weak.Pointer[Tree]) bool { return tree.Value() == nil })
	tree := shared.trees[root].Value()
	if tree == nil {
		tree = newTree(root, true)
		shared.trees[root] = weak.Make(tree)
	}
	return tree
}

func newTree(root string, followed bool) *Tree {
	t := &Tree{
		root: root, followed: followed, sweepAt: time.Now().Add(minRest),
		nodes: map[string]*node{}, files: map[string]*node{}, polled: map[string]*node{},
	}
	if followed {
		t.watcher = watch.New()
	}
	if t.watcher != nil {
		runtime.AddCleanup(t, (*watch.Watcher).Close, t.watcher)
	}
	t.add(root, searched)
	return t
}

// Values returns the secrets of all the files and their version, or none if that
// is still the version given. The files of cwd are always up to date.
func (t *Tree) Values(cwd string, version int) ([]string, int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh(cwd)
	if version == t.version {
		return nil, version
	}
	var values []string
	for _, file := range t.files {
		values = append(values, file.values...)
	}
	return values, t.version
}

// Masked returns the text of each file that [IsMasked], by its path.
func (t *Tree) Masked(cwd string) map[string]string {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh(cwd)
	texts := map[string]string{}
	for path, file := range t.files {
		if IsMasked(path) {
			texts[path] = file.text
		}
	}
	return texts
}

// Unread says which files cannot be read, and why.
func (t *Tree) Unread(cwd string) []error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh(cwd)
	var unread []error
	for _, path := range slices.Compact(append([]string{t.root, cwd}, slices.Sorted(maps.Keys(t.files))...)) {
		if n := t.nodes[path]; n != nil && n.err != nil {
			unread = append(unread, n.err)
		}
	}
	if t.full {
		const tooMany = "%s has more than %d folders; the rest are read when a call names them"
		unread = append(unread, fmt.Errorf(tooMany, t.root, maxFolders))
	}
	return unread
}

// HasFolderLike reports whether the path of a folder holds text.
func (t *Tree) HasFolderLike(text string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for path, n := range t.nodes {
		if n.kind != dotenvFile && strings.Contains(path, text) {
			return true
		}
	}
	return false
}

// maxExpected bounds the folders that one call has checked.
const maxExpected = 64

// Expect prepares for a call that uses these paths. The folders that lead to them
// are read now and followed from here on, even where the search does not go.
func (t *Tree) Expect(paths []string) {
	folders := map[string]bool{}
	inside := strings.TrimSuffix(t.root, "/") + "/"
	for _, path := range paths {
		for strings.HasPrefix(path, inside) && path != t.root && len(folders) < maxExpected {
			folders[path] = true
			path = filepath.Dir(path)
		}
	}
	t.mu.Lock()
	for folder := range folders {
		if n := t.nodes[folder]; n == nil || !n.watched {
			t.check(folder)
		}
	}
	searching := t.done
	waits := t.behind && searching != nil
	t.behind = false
	t.mu.Unlock()
	if waits {
		select {
		case <-searching:
		case <-time.After(searchPatience):
		}
	}
}

// refresh takes in the changes that it can learn of at a small and bounded cost.
func (t *Tree) refresh(cwd string) {
	if t.watcher != nil && !t.watcher.Drain(t.notice) {
		t.lost = true
		t.behind = true
	}
	for path, n := range t.polled {
		if n.stale(path) {
			t.urgent = append(t.urgent, path)
		}
	}
	// The kernel hears nothing of what another machine does to a shared disk.
	t.check(t.root)
	if cwd != t.root {
		t.check(cwd)
	}
	t.catchUp()
}

// check brings a folder and the dotenv files in it up to date, whatever that costs.
func (t *Tree) check(folder string) {
	n := t.nodes[folder]
	if n == nil && !IsFolder(folder) {
		return
	}
	if n == nil {
		n = t.add(folder, listed)
	}
	t.look(folder)
	for _, file := range n.files {
		t.look(file)
	}
}
