package policy

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"picket/internal/core/scan"
	"picket/internal/policy/dotenv"
)

// Known follows a session's known values: those of its environment, and of the
// dotenv files in its project's trees. A value stays known after it has left its file.
type Known struct {
	own *knownTree // the project's own folder
	// everyday holds what the session meets at every step, such as its own path.
	// To hide a password that is a part of that would hide it all, and keep nothing secret.
	everyday []string

	mu      sync.Mutex
	offered []string // the environment's values, until they are weighed
	weighed map[string]bool
	values  []string
	others  []*knownTree // it is replaced, never changed

	base, scanner *scan.Scanner
	scanned       int // how many of the values scanner has
}

// knownTree is one folder of the project.
type knownTree struct {
	*dotenv.Tree
	cwd     string // the session's folder, or else the tree's root
	version int    // of the values that have been weighed
}

// WatchKnown reads no file until it is asked.
func WatchKnown(project, cwd string, env map[string]string) *Known {
	everyday := append(filepath.SplitList(env["PATH"]), project, cwd)
	for _, name := range []string{"HOME", "PWD", "TMPDIR", "USER", "LOGNAME", "HOSTNAME"} {
		everyday = append(everyday, env[name])
	}
	return &Known{
		own: &knownTree{Tree: dotenv.Open(project), cwd: cwd}, everyday: everyday,
		offered: dotenv.Secrets(env), weighed: map[string]bool{},
	}
}

// Include replaces the project's other trees, given by their real paths.
func (k *Known) Include(roots []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	var others []*knownTree
	for _, root := range roots {
		i := slices.IndexFunc(k.others, func(tree *knownTree) bool { return tree.cwd == root })
		if i >= 0 {
			others = append(others, k.others[i])
		} else {
			others = append(others, &knownTree{Tree: dotenv.Open(root), cwd: root})
		}
	}
	k.others = others
}

func (k *Known) trees() []*knownTree {
	k.mu.Lock()
	defer k.mu.Unlock()
	return append([]*knownTree{k.own}, k.others...)
}

// Scanner returns base with the values that are known at this moment, which more
// join. It returns the same pointer until base is another or a new value is known.
func (k *Known) Scanner(base *scan.Scanner, more ...string) *scan.Scanner {
	trees := k.trees()
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, tree := range trees {
		var inFiles []string
		inFiles, tree.version = tree.Values(tree.cwd, tree.version)
		k.offered = append(k.offered, inFiles...)
	}
	for _, value := range k.offered {
		// It is asked once for each value, so that a folder made later cannot uncover it.
		if !k.weighed[value] && !k.IsOrdinary(value) {
			k.values = append(k.values, value)
		}
		k.weighed[value] = true
	}
	k.offered = nil
	for _, value := range more {
		if !slices.Contains(k.values, value) {
			k.values = append(k.values, value)
		}
	}
	if base != k.base || len(k.values) != k.scanned {
		k.base = base
		k.scanner = base.WithKnown(k.values)
		k.scanned = len(k.values)
	}
	return k.scanner
}

// IsOrdinary reports whether the session meets a value at every step.
// Any program can name a folder, so a folder excuses only a value that reads as a name.
func (k *Known) IsOrdinary(value string) bool {
	if slices.ContainsFunc(k.everyday, func(text string) bool { return strings.Contains(text, value) }) {
		return true
	}
	return scan.ReadsAsName(value) && k.own.HasFolderLike(value)
}

// Learn makes more values known, such as those that a secret manager has printed.
func (k *Known) Learn(values []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.offered = append(k.offered, values...)
}

// Expect prepares for a call that uses these paths; see [dotenv.Tree.Expect].
func (k *Known) Expect(paths []string) {
	for _, tree := range k.trees() {
		tree.Expect(paths)
	}
}

// DotenvFiles returns the texts of the project's dotenv files, by path.
func (k *Known) DotenvFiles() map[string]string {
	texts := map[string]string{}
	for _, tree := range k.trees() {
		maps.Copy(texts, tree.Masked(tree.cwd))
	}
	return texts
}

// Unread says which dotenv files cannot be read, and why.
func (k *Known) Unread() (unread []error) {
	for _, tree := range k.trees() {
		unread = append(unread, tree.Unread(tree.cwd)...)
	}
	return unread
}
