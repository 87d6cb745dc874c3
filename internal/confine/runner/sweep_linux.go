package runner

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"picket/internal/confine/gitrepo"
)

const setAsideSuffix = ".set-aside"

// watch is a protected path that no mount can cover, because it is a symlink or
// does not exist: a mount point would be a phantom file. It is checked once
// the command has ended.
type watch struct {
	Path string
	Link string // what the symlink must still say; empty if nothing may be there
	Git  string // if set, Path is a .git that the command may create, and this the git that checks it
}

// sweep sets aside what a command put at watched paths, and says what it did.
// Nothing is deleted.
func sweep(watches []watch) (notes []string) {
	for i := 0; i < len(watches); i++ {
		w := watches[i]
		info, err := os.Lstat(w.Path)
		if text, _ := os.Readlink(w.Path); w.Link == "" && isMissing(err) || w.Link != "" && text == w.Link {
			continue
		}
		if w.Git != "" && err == nil && info.IsDir() {
			watches = append(watches[:len(watches):len(watches)], inNewRepository(w)...)
			continue
		}
		moved, err := setAside(w)
		switch {
		case err != nil:
			notes = append(notes, fmt.Sprintf("%s is protected, but it changed and could not be set aside (%v). Look at it before you go on.", w.Path, err))
		case moved != "":
			notes = append(notes, fmt.Sprintf("%s is protected, so what appeared there during the command was renamed to %s.", w.Path, moved))
		}
	}
	return notes
}

func isMissing(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) }

// inNewRepository lets git init through, but no code with it.
func inNewRepository(w watch) []watch {
	watches := []watch{{Path: filepath.Join(w.Path, "commondir")}}
	if repo := gitrepo.Find(filepath.Dir(w.Path)); repo == nil || !(gitrepo.Git{Program: w.Git}).RunsNothing(repo) {
		watches = append(watches, watch{Path: filepath.Join(w.Path, "config")})
	}
	hooks := filepath.Join(w.Path, "hooks")
	entries, err := os.ReadDir(hooks)
	if text, _ := os.Readlink(hooks); text != "" || err != nil {
		return append(watches, watch{Path: hooks})
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".sample") {
			watches = append(watches, watch{Path: filepath.Join(hooks, entry.Name())})
		}
	}
	return watches
}

// setAside runs with the user's full rights, so it follows no symlink: one on
// the way is what it renames.
func setAside(w watch) (moved string, err error) {
	const flags = unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	dir, err := unix.Open("/", flags, 0)
	if err != nil {
		return "", err
	}
	defer func() { unix.Close(dir) }()
	folder, parts := "/", strings.Split(w.Path[1:], "/")
	for ; len(parts) > 1; parts = parts[1:] {
		var next int
		if err = unlocked(dir, func() (err error) { next, err = unix.Openat(dir, parts[0], flags, 0); return err }); err != nil {
			break
		}
		unix.Close(dir)
		dir, folder = next, filepath.Join(folder, parts[0])
	}
	for n, name := 2, parts[0]+setAsideSuffix; ; n, name = n+1, fmt.Sprintf("%s%s-%d", parts[0], setAsideSuffix, n) {
		var stat unix.Stat_t
		if unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil {
			continue
		}
		if err = unlocked(dir, func() error { return unix.Renameat(dir, parts[0], dir, name) }); err == nil {
			moved = filepath.Join(folder, name)
		}
		break
	}
	if isMissing(err) {
		err = nil
	}
	if err == nil && w.Link != "" && len(parts) == 1 {
		err = unix.Symlinkat(w.Link, dir, parts[0])
	}
	return moved, err
}

// unlocked tries again if the command took the user's own rights on a folder away.
func unlocked(dir int, try func() error) error {
	err := try()
	var stat unix.Stat_t
	if errors.Is(err, unix.EACCES) && unix.Fstat(dir, &stat) == nil && unix.Chmod(fmt.Sprintf("/proc/self/fd/%d", dir), stat.Mode&0o7777|0o700) == nil {
		return try()
	}
	return err
}
