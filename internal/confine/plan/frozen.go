package plan

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"picket/internal/base/home"
	"picket/internal/confine/profile"
)

// Frozen is a read-only folder that holds a hidden path, or could come to. A command sees the
// entries that it had at the start, and no others. A mount on the hidden file alone would not do:
// the kernel takes it away when a program outside renames another file over that one.
type Frozen struct {
	Path    string
	Entries []Entry

	stamp int64
}

// Entry is one name in a frozen folder.
type Entry struct {
	Name string
	Dir  bool
	Link string // the text of a symlink

	status fileStatus
}

// maxFrozenEntries bounds what one folder costs, since each entry takes a mount.
const maxFrozenEntries = 5000

// listAround lists the folders in the home that lead to a hidden path. It is called before that
// path is looked for, so that no file that appears in between is listed without being hidden.
func (p *Plan) listAround(path string) {
	for folder := parentOf(path); home.Within(folder, p.Home) && folder != "/"; folder = parentOf(folder) {
		t := p.paths.resolve(folder)
		if t.exists && t.dir && !t.locked {
			p.listOnce(t.path)
		}
	}
}

// listAroundFound is for where a hidden path really is, which may be anywhere.
func (p *Plan) listAroundFound(path string) {
	p.listAround(path)
	p.listOnce(parentOf(path))
}

func (p *Plan) listOnce(folder string) {
	_, listed := p.layout.listed[folder]
	canFreeze := folder != "/" && !p.Writes(folder) && !p.isReplaced(folder)
	if !listed && canFreeze {
		p.layout.listed[folder] = listFrozen(folder)
	}
}

// listFrozen returns nil for a folder that cannot be listed, or is too large.
func listFrozen(folder string) *Frozen {
	frozen := &Frozen{Path: folder, stamp: stamp(folder, time.Now())}
	entries, err := os.ReadDir(folder)
	if err != nil || len(entries) > maxFrozenEntries {
		return nil
	}
	for _, entry := range entries {
		frozen.add(entry.Name(), entry.IsDir())
	}
	return frozen
}

func (f *Frozen) add(name string, isDir bool) {
	path := f.Path + "/" + name
	entry := Entry{Name: name, Dir: isDir, status: statusOf(path)}
	if entry.status.kind == unix.S_IFLNK {
		entry.Link, _ = os.Readlink(path)
	}
	f.Entries = append(f.Entries, entry)
}

// agree makes a listing hold what the rest of the plan has seen of one entry, a moment
// earlier or later. One that it took for missing may be one to hide, and any other may get a mount.
func (f *Frozen) agree(name string, seen fileStatus) {
	isNamed := func(e Entry) bool { return e.Name == name }
	switch {
	case isMissing(seen.err):
		f.Entries = slices.DeleteFunc(f.Entries, isNamed)
	case seen.err == nil && !slices.ContainsFunc(f.Entries, isNamed):
		f.add(name, seen.kind == unix.S_IFDIR)
	}
}

// findFrozen keeps the listed folders that have turned out to be read-only.
func (p *Plan) findFrozen() {
	listed := p.layout.listed
	for path, seen := range p.paths {
		if frozen := listed[parentOf(path)]; frozen != nil {
			frozen.agree(filepath.Base(path), seen)
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(listed)) {
		if listed[folder] != nil && p.Access(folder) == profile.ReadOnly {
			p.Frozen = append(p.Frozen, listed[folder])
		}
	}
}

// stillHolds lists the folder again only if it has changed. A lock file that came and went is no change.
func (f *Frozen) stillHolds() bool {
	if f.stamp != stampUnsure && stamp(f.Path, time.Now()) == f.stamp {
		return true
	}
	fresh := listFrozen(f.Path)
	if fresh == nil || !fresh.equals(f) {
		return false
	}
	f.stamp = fresh.stamp
	return true
}

func (f *Frozen) equals(other *Frozen) bool {
	return f.Path == other.Path && slices.Equal(f.Entries, other.Entries)
}
