package linux

import (
	"fmt"

	"golang.org/x/sys/unix"

	"picket/internal/confine/plan"
)

// freezer puts a plan's frozen folders among its mounts, so that a folder always comes before what it holds.
type freezer struct {
	*mounter
	waiting []*plan.Frozen
	covered map[string]bool // the paths that get a mount of their own
}

func (m *mounter) newFreezer(p *plan.Plan) *freezer {
	f := &freezer{mounter: m, waiting: p.Frozen, covered: map[string]bool{}}
	for _, mount := range p.FileMounts() {
		f.covered[mount.Path] = true
	}
	for _, folder := range p.Frozen {
		f.covered[folder.Path] = true
	}
	return f
}

func (f *freezer) freezeBefore(path string) {
	for len(f.waiting) > 0 && f.waiting[0].Path < path {
		f.freezeNext()
	}
}

func (f *freezer) freezeRest() {
	for len(f.waiting) > 0 {
		f.freezeNext()
	}
}

// freezeNext puts a folder of the stage in the folder's place, and mounts each entry in that.
func (f *freezer) freezeNext() {
	folder := f.waiting[0]
	f.waiting = f.waiting[1:]
	standIn := fmt.Sprint(stage, "/frozen-", len(f.waiting))
	f.makeFolder(standIn)
	f.bind(standIn, folder.Path, 0)
	source := f.open(unix.AT_FDCWD, folder.Path)
	target := f.open(f.root, "."+folder.Path)
	for _, entry := range folder.Entries {
		f.makeEntry(target, entry)
		if entry.Link == "" && !f.covered[folder.Path+"/"+entry.Name] {
			f.mountEntry(source, target, entry.Name)
		}
	}
	attributes := address(f.script, &unix.MountAttr{Attr_set: readOnly})
	f.add(unix.SYS_MOUNT_SETATTR, target, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, attributes,
		unix.MOUNT_ATTR_SIZE_VER0)
	f.add(unix.SYS_CLOSE, source)
	f.add(unix.SYS_CLOSE, target)
}

func (f *freezer) makeEntry(folder register, entry plan.Entry) {
	switch {
	case entry.Link != "":
		f.add(unix.SYS_SYMLINKAT, entry.Link, folder, entry.Name)
	case entry.Dir:
		f.add(unix.SYS_MKDIRAT, folder, entry.Name, 0o755)
	default:
		f.add(unix.SYS_MKNODAT, folder, entry.Name, unix.S_IFREG|0o644, 0)
	}
}

// mountEntry leaves one empty that has gone since it was listed, as a lock file does.
func (f *freezer) mountEntry(source, target register, name string) {
	const itself = unix.AT_RECURSIVE | unix.AT_SYMLINK_NOFOLLOW | unix.AT_NO_AUTOMOUNT
	tree := f.add(unix.SYS_OPEN_TREE, source, name, itself|unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	f.tolerate(unix.ENOENT, func() {
		f.add(unix.SYS_MOVE_MOUNT, tree, "", target, name, unix.MOVE_MOUNT_F_EMPTY_PATH)
		f.tolerate(unix.ENOENT, nil)
		f.add(unix.SYS_CLOSE, tree)
	})
}
