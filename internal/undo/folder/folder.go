// Package folder reads and changes the entries of a folder without ever following a link,
// not even one that takes a folder's place meanwhile. Start with [Open].
package folder

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

const (
	readFlags   = unix.O_RDONLY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	folderFlags = readFlags | unix.O_DIRECTORY
)

// Folder is an open folder. Its methods take the name of one entry.
type Folder struct{ fd int }

// Open takes an absolute, clean path with no link in it.
func Open(path string) (Folder, error) {
	fd, err := openWithoutLinks(path)
	return Folder{fd}, err
}

// IsMissing reports whether an error says that a path leads nowhere, or only through a link.
func IsMissing(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// Close ends the use of the folder.
func (f Folder) Close() { unix.Close(f.fd) }

// Names lists the folder, once. It stops soon after limit names, and then reports that there are more.
func (f Folder) Names(limit int) (names []string, more bool, err error) {
	var buffer [8 << 10]byte
	for len(names) <= limit {
		size, err := unix.ReadDirent(f.fd, buffer[:])
		if err != nil || size == 0 {
			return names, false, err
		}
		_, _, names = unix.ParseDirent(buffer[:size], -1, names)
	}
	return names, true, nil
}

// Info is what the system says of an entry.
type Info struct {
	Type     uint32 // such as [unix.S_IFREG]
	Mode     uint32
	Size     int64
	Modified int64 // in nanoseconds
	Changed  int64
	Inode    uint64
	Shared   bool // it has further names
}

func infoOf(stat *unix.Stat_t) Info {
	mode := uint32(stat.Mode) //nolint:unconvert // it is narrower on macOS
	return Info{
		Type:     mode & unix.S_IFMT,
		Mode:     mode &^ unix.S_IFMT,
		Size:     stat.Size,
		Modified: stat.Mtim.Nano(),
		Changed:  stat.Ctim.Nano(),
		Inode:    stat.Ino,
		Shared:   stat.Nlink > 1,
	}
}

// Stat returns the zero value if there is no such entry.
func (f Folder) Stat(name string) (Info, error) {
	var stat unix.Stat_t
	err := unix.Fstatat(f.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	if errors.Is(err, unix.ENOENT) {
		return Info{}, nil
	}
	return infoOf(&stat), err
}

// Read opens a plain file. It does not wait for a pipe that has taken its place.
func (f Folder) Read(name string) (*os.File, error) {
	fd, err := unix.Openat(f.fd, name, readFlags|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || infoOf(&stat).Type != unix.S_IFREG {
		unix.Close(fd)
		return nil, errors.New("not a plain file")
	}
	return os.NewFile(uintptr(fd), name), nil
}

// Target returns what a link says.
func (f Folder) Target(name string) ([]byte, error) {
	buffer := make([]byte, unix.PathMax)
	size, err := unix.Readlinkat(f.fd, name, buffer)
	return buffer[:max(size, 0)], err
}

// Create makes a new file, which is private until it is whole.
func (f Folder) Create(name string, mode uint32, fill func(io.Writer) error) error {
	fd, err := unix.Openat(f.fd, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), "the file")
	if err = fill(file); err == nil {
		err = unix.Fchmod(fd, mode)
	}
	return errors.Join(err, file.Close())
}

// Link makes a symbolic link.
func (f Folder) Link(name, target string) error { return unix.Symlinkat(target, f.fd, name) }

// MakeFolder makes a private folder.
func (f Folder) MakeFolder(name string) error { return unix.Mkdirat(f.fd, name, 0o700) }

// Rename replaces whatever file or link has the new name.
func (f Folder) Rename(from, to string) error { return unix.Renameat(f.fd, from, f.fd, to) }

// Remove takes away a file or a link.
func (f Folder) Remove(name string) error { return unix.Unlinkat(f.fd, name, 0) }

// RemoveFolder takes away a folder only if it is empty.
func (f Folder) RemoveFolder(name string) error { return unix.Unlinkat(f.fd, name, unix.AT_REMOVEDIR) }

// SetFolderMode changes the mode of a folder in this one.
func (f Folder) SetFolderMode(name string, mode uint32) error {
	fd, err := unix.Openat(f.fd, name, folderFlags, 0)
	if errors.Is(err, unix.EACCES) { // older kernels lack this way, so it is not the first
		return unix.Fchmodat(f.fd, name, mode, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Fchmod(fd, mode)
}
