package policy

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"picket/internal/core/scan"
	"picket/internal/policy/dotenv"
)

// Known follows a session's known values: those of its environment, and of the
// dotenv files in its project. A value stays known after it has left its file.
type Known struct {
	tree *dotenv.Tree
	cwd  string
	// everyday holds what the session meets at every step, such as its own path.
	// To hide a password that is a part of that would hide it all, and keep nothing secret.
	everyday []string

	mu      sync.Mutex
	offered []string // the environment's values, until they are weighed
	weighed map[string]bool
	values  []string
	version int // of the tree

	base, scanner *scan.Scanner
	scanned       int // how many of the values scanner has
}

// WatchKnown reads no file until it is asked.
func WatchKnown(project, cwd string, env map[string]string) *Known {
	everyday := append(filepath.SplitList(env["PATH"]), project, cwd)
	for _, name := range []string{"HOME", "PWD", "TMPDIR", "USER", "LOGNAME", "HOSTNAME"} {
		everyday = append(everyday, env[name])
	}
	return &Known{
		tree: dotenv.Open(project), cwd: cwd, everyday: everyday,
		offered: dotenv.Secrets(env), weighed: map[string]bool{},
	}
}

// Scanner returns base with the values that are known at this moment, which more
// join. It returns the same pointer until base is another or a new value is known.
func (k *Known) Scanner(base *scan.Scanner, more ...string) *scan.Scanner {
	k.mu.Lock()
	defer k.mu.Unlock()
	var inFiles []string
	inFiles, k.version = k.tree.Values(k.cwd, k.version)
	for _, value := range slices.Concat(k.offered, inFiles) {
		if !k.weighed[value] && !k.isOrdinary(value) {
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

// isOrdinary is asked once for each value, so that a folder made later cannot uncover it.
// Any program can name a folder, so a folder excuses only a value that reads as a name.
func (k *Known) isOrdinary(value string) bool {
	if slices.ContainsFunc(k.everyday, func(text string) bool { return strings.Contains(text, value) }) {
		return true
	}
	return scan.ReadsAsName(value) && k.tree.HasFolderLike(value)
}

// Expect prepares for a call that uses these paths; see [dotenv.Tree.Expect].
func (k *Known) Expect(paths []string) { k.tree.Expect(paths) }

// DotenvFiles returns the texts of the project's dotenv files, by path.
func (k *Known) DotenvFiles() map[string]string { return k.tree.Masked(k.cwd) }

// Unread says which dotenv files cannot be read, and why.
func (k *Known) Unread() []error { return k.tree.Unread(k.cwd) }
