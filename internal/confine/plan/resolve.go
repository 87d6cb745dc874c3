package plan

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// target is where a path leads.
type target struct {
	path   string // real as far as it exists
	exists bool
	dir    bool
	locked bool   // a folder on the way may not be entered; if it is the user's own, path is that folder
	links  []link // the symlinks on the way
}

type link struct{ path, text string }

// endsInLink reports whether the last component of the path that led here is a symlink.
func (t target) endsInLink(path string) bool {
	return len(t.links) > 0 && filepath.Base(t.links[len(t.links)-1].path) == filepath.Base(path)
}

// fileStatus differs between two files that had the same path.
type fileStatus struct {
	kind, owner   uint32
	device, inode uint64
	born          int64 // since an inode's number is used again; 0 where it is not known
	err           error
}

func (s fileStatus) isSocket() bool { return s.kind == unix.S_IFSOCK }

// resolver follows paths for one plan, asking about each component once.
type resolver map[string]fileStatus

const maxLinks = 40

func (r resolver) lstat(path string) fileStatus {
	if status, ok := r[path]; ok {
		return status
	}
	status := statusOf(path)
	r[path] = status
	return status
}

func (r resolver) wasAsked(path string) bool {
	_, asked := r[path]
	return asked
}

// resolve stops at a folder that the user owns but has locked, and returns that:
// a command could unlock it.
func (r resolver) resolve(path string) target {
	t := target{exists: true, dir: true}
	for rest := path; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		switch part {
		case "", ".":
			continue
		case "..":
			t.path = t.path[:max(0, strings.LastIndexByte(t.path, '/'))]
			continue
		}
		next := t.path + "/" + part
		status := r.lstat(next)
		denied := errors.Is(status.err, unix.EACCES)
		switch {
		case denied && int(r.lstat(t.path).owner) == os.Geteuid():
			t.locked = true
			return t
		case status.err != nil || len(t.links) > maxLinks:
			return target{path: filepath.Join(next, rest), locked: denied, links: t.links}
		case status.kind == unix.S_IFLNK:
			text, _ := os.Readlink(next)
			t.links = append(t.links, link{next, text})
			rest = text + "/" + rest
			if filepath.IsAbs(text) {
				t.path = ""
			}
		default:
			t.path = next
			t.dir = status.kind == unix.S_IFDIR
		}
	}
	t.path = cmp.Or(t.path, "/")
	return t
}
