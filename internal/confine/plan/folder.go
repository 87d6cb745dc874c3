package plan

import (
	"errors"
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// openFolder is a folder that was reached through no symlink, and is held open.
type openFolder struct {
	fd   int
	path string
}

const folderFlags = openAsPlace | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC

func openRoot() (*openFolder, error) {
	fd, err := unix.Open("/", folderFlags, 0)
	return &openFolder{fd: fd, path: "/"}, err
}

func (f *openFolder) close() { unix.Close(f.fd) }

// enter moves on to a folder in this one. If it fails, it stays where it is.
func (f *openFolder) enter(name string) error {
	return f.unlocking(func() error {
		next, err := unix.Openat(f.fd, name, folderFlags, 0)
		if err != nil {
			return err
		}
		f.close()
		f.fd = next
		f.path = filepath.Join(f.path, name)
		return nil
	})
}

// freeName numbers a name until nothing in the folder has it.
func (f *openFolder) freeName(wanted string) string {
	name := wanted
	for n := 2; f.holds(name); n++ {
		name = fmt.Sprintf("%s-%d", wanted, n)
	}
	return name
}

func (f *openFolder) holds(name string) bool {
	var stat unix.Stat_t
	err := f.unlocking(func() error { return unix.Fstatat(f.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) })
	return err == nil
}

func (f *openFolder) rename(from, to string) error {
	return f.unlocking(func() error { return unix.Renameat(f.fd, from, f.fd, to) })
}

// unlocking tries again if the command took the user's own rights on the folder away.
func (f *openFolder) unlocking(try func() error) error {
	denied := try()
	if !errors.Is(denied, unix.EACCES) {
		return denied
	}
	var stat unix.Stat_t
	if err := unix.Fstat(f.fd, &stat); err != nil {
		return denied
	}
	if err := chmodPlace(f.fd, modeOf(&stat)&0o7777|0o700); err != nil {
		return denied
	}
	return try()
}
