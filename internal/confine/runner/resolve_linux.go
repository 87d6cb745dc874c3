package runner

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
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

type status struct {
	mode, owner uint32
	err         error
}

// resolver follows paths for one plan, asking about each component once.
type resolver map[string]status

const maxLinks = 40

func (r resolver) lstat(path string) status {
	s, ok := r[path]
	if !ok {
		var stat unix.Stat_t
		s.err = unix.Lstat(path, &stat)
		s.mode, s.owner = stat.Mode&unix.S_IFMT, stat.Uid
		r[path] = s
	}
	return s
}

// resolve stops at a folder that the user owns but has locked, and returns that:
// a command could unlock it.
func (r resolver) resolve(path string) target {
	t := target{exists: true, dir: true}
	for rest := path; rest != ""; {
		var part string
		if part, rest, _ = strings.Cut(rest, "/"); part == "" || part == "." {
			continue
		}
		if part == ".." {
			t.path = t.path[:max(0, strings.LastIndexByte(t.path, '/'))]
			continue
		}
		next := t.path + "/" + part
		switch s := r.lstat(next); {
		case errors.Is(s.err, unix.EACCES) && int(r.lstat(t.path).owner) == os.Geteuid():
			t.locked = true
			return t
		case s.err != nil || len(t.links) > maxLinks:
			return target{path: filepath.Join(next, rest), locked: errors.Is(s.err, unix.EACCES), links: t.links}
		case s.mode == unix.S_IFLNK:
			text, _ := os.Readlink(next)
			t.links = append(t.links, link{next, text})
			if rest = text + "/" + rest; filepath.IsAbs(text) {
				t.path = ""
			}
		default:
			t.path, t.dir = next, s.mode == unix.S_IFDIR
		}
	}
	if t.path == "" {
		t.path = "/"
	}
	return t
}

// expand lists the paths below dir that the components name, none of which is
// **. A plain name is listed whether or not it exists.
func expand(dir string, parts []string) (paths []string) {
	if len(parts) == 0 {
		return []string{dir}
	}
	if !strings.ContainsAny(parts[0], `*?[\`) {
		return expand(filepath.Join(dir, parts[0]), parts[1:])
	}
	entries, _ := os.ReadDir(dir) // what cannot be listed holds nothing to name
	for _, entry := range entries {
		if doublestar.MatchUnvalidated(parts[0], entry.Name()) {
			paths = append(paths, expand(filepath.Join(dir, entry.Name()), parts[1:])...)
		}
	}
	return paths
}

// split cuts a glob's components at the first ** that is not their end.
// below is nil if there is none, and neither half ends in **.
func split(parts []string) (above, below []string) {
	for len(parts) > 0 && parts[len(parts)-1] == "**" {
		parts = parts[:len(parts)-1]
	}
	i := slices.Index(parts, "**")
	if i < 0 {
		return parts, nil
	}
	above, below = parts[:i], parts[i:]
	// After a further ** only what follows it need be looked for: each find is matched against the whole glob.
	for i = slices.Index(below, "**"); i >= 0; i = slices.Index(below, "**") {
		below = below[i+1:]
	}
	return above, below
}
