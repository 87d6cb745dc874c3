package plan

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"picket/internal/base/hint"
)

const maxFolders = 200_000

// search returns the paths below the roots whose last component matches a name.
func (x *Index) search(roots, names []string) ([]string, error) {
	if !slices.Equal(roots, x.Roots) || !slices.Equal(names, x.Names) {
		x.Roots = roots
		x.Names = names
		x.Folders = slices.Clone(roots)
		x.Stamps = make([]int64, len(roots))
		x.Found = nil
		x.follower.trustNothing()
	}
	if x.follower.trustsAll(x.Folders) {
		return x.Found, nil
	}
	now := time.Now()
	changed := x.changedFolders(now)
	if len(changed) == 0 {
		return x.Found, nil
	}

	x.changed = true
	w := &walk{known: make(map[string]bool, len(x.Folders)), follower: x.follower}
	for i, folder := range x.Folders {
		current, stale := changed[folder]
		switch {
		case !stale:
			w.add(folder, x.Stamps[i], false)
		case current != stampMissing || slices.Contains(roots, folder):
			w.add(folder, current, true)
		default:
			x.follower.drop(folder)
		}
	}
	found, err := w.listStale(names, now)
	if err != nil {
		x.follower.trustNothing()
		return nil, err
	}
	x.Folders = w.folders
	x.Stamps = w.stamps
	// What was found stays until it is surely gone, so that locking a folder does not uncover it.
	x.Found = sortedSet(append(slices.DeleteFunc(x.Found, isSurelyGone), found...))
	return x.Found, nil
}

// changedFolders returns the new stamps of the folders that must be listed again.
func (x *Index) changedFolders(now time.Time) map[string]int64 {
	var folders []string
	var before []int64
	for i, folder := range x.Folders {
		if !x.follower.trusts(folder) {
			x.follower.follow(folder)
			folders = append(folders, folder)
			before = append(before, x.Stamps[i])
		}
	}
	changed := map[string]int64{}
	for i, current := range stampAll(folders, now) {
		if current != before[i] || current == stampUnsure {
			changed[folders[i]] = current
		}
	}
	return changed
}

// walk gathers the folders of one search.
type walk struct {
	folders []string
	stamps  []int64 // of folders
	known   map[string]bool
	stale   []string // the folders that are yet to be listed

	follower *follower
}

func (w *walk) add(folder string, stamp int64, stale bool) {
	w.known[folder] = true
	w.folders = append(w.folders, folder)
	w.stamps = append(w.stamps, stamp)
	if stale {
		w.stale = append(w.stale, folder)
	}
}

// listStale lists the stale folders, and the new ones in them.
func (w *walk) listStale(names []string, now time.Time) (found []string, err error) {
	for len(w.stale) > 0 {
		folder := w.stale[0]
		w.stale = w.stale[1:]
		for _, entry := range List(folder) {
			path := folder + "/" + entry.Name()
			if MatchesAny(names, entry.Name()) {
				found = append(found, path)
			}
			if entry.IsDir() && !w.known[path] && isSearched(folder, entry.Name()) {
				w.follower.follow(path)
				w.add(path, stamp(path, now), true)
			}
		}
		if len(w.folders) > maxFolders {
			const tooMany = "looking for files to hide meets more than the limit of %d folders, at %s"
			return nil, hint.Errorf(tooMany, maxFolders, folder).
				With("work in a project folder, and start patterns that hold ** at a smaller folder")
		}
	}
	return found, nil
}

// isSearched leaves out what git and package managers fill: most of a project's
// folders, and none of the user's own files.
func isSearched(parent, name string) bool {
	switch name {
	case ".git", "node_modules", "site-packages":
		return false
	case "objects":
		return !strings.Contains(parent, "/.git/")
	}
	return true
}

func isSurelyGone(path string) bool {
	_, err := os.Lstat(path)
	return err != nil && !errors.Is(err, fs.ErrPermission)
}

// List returns a folder's entries, unsorted. It returns none for a symlink, or if it cannot tell.
func List(folder string) []fs.DirEntry {
	file, err := os.OpenFile(folder, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	entries, _ := file.ReadDir(-1)
	return entries
}
