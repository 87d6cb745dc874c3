package action

import (
	"io/fs"
	"os"
	"syscall"
)

// Files is all that the package sees of the file system. Paths are absolute.
type Files interface {
	// Link returns the target of a symlink, or "" for anything else.
	Link(path string) (target string, exists bool)
	Stat(path string) (fs.FileInfo, error)
	ReadDir(path string) ([]fs.DirEntry, error)
}

// Disk is the real file system. It opens no file but folders.
type Disk struct{}

// Link takes one system call: a verdict asks about every protected path.
func (Disk) Link(path string) (string, bool) {
	var buf [MaxPath]byte
	n, err := syscall.Readlink(path, buf[:])
	if err != nil {
		return "", err == syscall.EINVAL //nolint:errorlint // a bare errno
	}
	return string(buf[:n]), true
}

// Stat follows symlinks.
func (Disk) Stat(path string) (fs.FileInfo, error) { return os.Stat(path) }

// ReadDir lists a folder in order of name.
func (Disk) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }
