// Package disk gives the core its view of the real file system.
package disk

import (
	"io/fs"
	"os"
	"syscall"
)

const maxLinkTarget = 4096 // bytes; the kernel takes no more

// Files is the real file system. It opens no file but folders.
type Files struct{}

// Link returns the target of a symlink, or "" for anything else. It takes one
// system call, since a verdict asks about every protected path.
func (Files) Link(path string) (target string, exists bool) {
	var buf [maxLinkTarget]byte
	n, err := syscall.Readlink(path, buf[:])
	if err != nil {
		return "", err == syscall.EINVAL //nolint:errorlint // a bare errno
	}
	return string(buf[:n]), true
}

// Stat follows symlinks.
func (Files) Stat(path string) (fs.FileInfo, error) { return os.Stat(path) }

// ReadDir lists a folder in order of name.
func (Files) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }

// Exists reports whether a path leads to a file or a folder.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
