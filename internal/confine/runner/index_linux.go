package runner

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
	"picket/internal/confine/profile"
)

const maxFolders = 200_000

// indexVersion rises when what an index holds is worked out differently.
const indexVersion = "1"

// index is what is remembered about a project between commands. It is never
// trusted blindly: each folder's stamp is checked before every command, and
// only the folders that changed are listed again.
type index struct {
	Roots, Names []string // the search: where, and for which names
	Folders      []string
	Stamps       []int64 // of Folders; 0 is never current
	Found        []string

	Settings    gitrepo.Settings
	SettingsKey string
	Tracked     map[string]string
	TrackedKey  string
	Untracked   []string // hidden files that were once seen outside git's index

	file    string
	changed bool
}

// openIndex returns an empty index in place of one that is missing or damaged.
func openIndex(p *profile.Profile) *index {
	file := filepath.Join(p.IndexDir, digest(indexVersion, p.Project))
	x := &index{}
	if data, err := os.ReadFile(file); err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(x) != nil || len(x.Stamps) != len(x.Folders) {
		x = &index{}
	}
	x.file = file
	return x
}

func (x *index) save() error {
	if !x.changed {
		return nil
	}
	x.changed = false
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(x); err != nil {
		return err
	}
	return home.WriteFile(x.file, data.Bytes(), 0o600)
}

// stamp changes whenever a file does, or a folder's list of names. It rests on
// the change time, which no program can set back. It is -1 for what is missing,
// and 0 for what could change again within the same tick of the file clock.
func stamp(path string, now time.Time) int64 { return stampAt(unix.AT_FDCWD, path, now) }

func stampAt(folder int, name string, now time.Time) int64 {
	var stat unix.Stat_t
	switch err := unix.Fstatat(folder, name, &stat, 0); {
	case errors.Is(err, unix.EACCES):
		return 0
	case err != nil:
		return -1
	}
	tick := 20 * time.Millisecond
	if stat.Ctim.Nsec == 0 {
		tick = 2 * time.Second
	}
	if now.UnixNano()-stat.Ctim.Nano() < int64(tick) {
		return 0
	}
	return stat.Ctim.Nano() + int64(stat.Ino>>1)
}

// stampsKey is empty if any of the files is too fresh to have a stamp.
func stampsKey(files ...string) string {
	var key []byte
	for _, file := range files {
		s := stamp(file, time.Now())
		if s == 0 {
			return ""
		}
		key = fmt.Appendf(key, "%d ", s)
	}
	return string(key)
}

// search returns the paths below the roots whose last component fits a name.
func (x *index) search(roots, names []string) ([]string, error) {
	if !slices.Equal(roots, x.Roots) || !slices.Equal(names, x.Names) {
		x.Roots, x.Names, x.Folders, x.Stamps, x.Found = roots, names, slices.Clone(roots), make([]int64, len(roots)), nil
	}
	now := time.Now()
	current := stampAll(x.Folders, now)
	if slices.Equal(current, x.Stamps) && !slices.Contains(current, 0) {
		return x.Found, nil
	}

	x.changed = true
	known := make(map[string]bool, len(x.Folders))
	var folders []string
	var stamps []int64
	var stale []int
	for i, folder := range x.Folders {
		if current[i] == -1 && !slices.Contains(roots, folder) {
			continue
		}
		if current[i] != x.Stamps[i] || current[i] == 0 {
			stale = append(stale, len(folders))
		}
		known[folder], folders, stamps = true, append(folders, folder), append(stamps, current[i])
	}
	var found []string
	for ; len(stale) > 0; stale = stale[1:] {
		folder := folders[stale[0]]
		for _, entry := range list(folder) {
			path := folder + "/" + entry.Name()
			if fits(names, entry.Name()) {
				found = append(found, path)
			}
			if entry.IsDir() && !known[path] && searches(folder, entry.Name()) {
				stale = append(stale, len(folders))
				known[path], folders, stamps = true, append(folders, path), append(stamps, stamp(path, now))
			}
		}
		if len(folders) > maxFolders {
			return nil, hint.Errorf("looking for files to hide meets more than the limit of %d folders, at %s", maxFolders, folder).
				With("work in a project folder, and start patterns that hold ** at a smaller folder")
		}
	}
	// What was found stays until it is surely gone, so that locking a folder does not uncover it.
	x.Found = slices.DeleteFunc(x.Found, func(path string) bool {
		_, err := os.Lstat(path)
		return err != nil && !errors.Is(err, fs.ErrPermission)
	})
	x.Folders, x.Stamps, x.Found = folders, stamps, sortedSet(append(x.Found, found...))
	return x.Found, nil
}

func stampAll(paths []string, now time.Time) []int64 {
	stamps := make([]int64, len(paths))
	share := max(256, len(paths)/runtime.GOMAXPROCS(0)+1)
	var workers sync.WaitGroup
	for start := 0; start < len(paths); start += share {
		end := min(start+share, len(paths))
		workers.Go(func() { stampSiblings(paths[start:end], stamps[start:end], now) })
	}
	workers.Wait()
	return stamps
}

// stampSiblings walks to a folder once for all that follow one another in it:
// the walk is most of a stamp's cost.
func stampSiblings(paths []string, stamps []int64, now time.Time) {
	folderOf := func(path string) string { return path[:strings.LastIndexByte(path, '/')+1] }
	for i, end := 0, 0; i < len(paths); i = end {
		folder := folderOf(paths[i])
		for end < len(paths) && folderOf(paths[end]) == folder {
			end++
		}
		fd := -1
		if end-i > 3 {
			fd, _ = unix.Open(folder, unix.O_PATH|unix.O_CLOEXEC, 0) // failing that, each path tells why
		}
		for ; i < end; i++ {
			if fd < 0 {
				stamps[i] = stamp(paths[i], now)
			} else {
				stamps[i] = stampAt(fd, paths[i][len(folder):], now)
			}
		}
		if fd >= 0 {
			unix.Close(fd)
		}
	}
}

func list(folder string) []fs.DirEntry {
	file, err := os.OpenFile(folder, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	entries, _ := file.ReadDir(-1)
	return entries
}

func fits(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}

// searches leaves out what git and package managers fill: most of a project's
// folders, and none of the user's own files.
func searches(parent, name string) bool {
	return name != ".git" && name != "node_modules" && name != "site-packages" && (name != "objects" || !strings.Contains(parent, "/.git/"))
}

func digest(values ...any) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", values)))
}

func sortedSet(paths []string) []string {
	slices.Sort(paths)
	return slices.Compact(paths)
}
