// Package snapshot holds a small folder in memory, so that what is judged is what is then
// written. Start with [Take]. It follows no link out of the folder.
package snapshot

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"syscall"
)

const (
	maxEntries = 500
	maxSize    = 4 << 20
)

var errTooLarge = fmt.Errorf("it holds more than %d files or %d MiB", maxEntries, maxSize>>20)

// Snapshot holds files and links by their relative paths. Empty folders do not count.
type Snapshot map[string]entry

type entry struct {
	mode    fs.FileMode
	content string // of a link, where it leads
}

// Take reads a folder, but for the names that match a pattern.
func Take(folder, skipped string) (Snapshot, error) {
	root, err := openFolder(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	taken := Snapshot{}
	entries := 0
	size := 0
	err = fs.WalkDir(root.FS(), ".", func(name string, found fs.DirEntry, err error) error {
		entries++
		if entries > maxEntries {
			return errTooLarge
		}
		isSkipped, _ := path.Match(skipped, name)
		if err != nil || found.IsDir() || isSkipped {
			return err
		}
		taken[name], err = read(root, name, found)
		size += len(taken[name].content)
		if size > maxSize {
			return errTooLarge
		}
		return err
	})
	return taken, err
}

// openFolder fails on a named pipe, which os.OpenRoot would wait on.
func openFolder(folder string) (*os.Root, error) { return os.OpenRoot(folder + "/.") }

func read(root *os.Root, name string, found fs.DirEntry) (entry, error) {
	if found.Type() == fs.ModeSymlink {
		target, err := root.Readlink(name)
		return entry{fs.ModeSymlink, target}, err
	}
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return entry{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return entry{}, fmt.Errorf("%s is neither a file nor a link", name)
	}
	content, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	return entry{info.Mode().Perm(), string(content)}, err
}

// Changed lists the paths at which another snapshot differs, in order.
func (s Snapshot) Changed(other Snapshot) []string {
	both := Snapshot{}
	maps.Copy(both, s)
	maps.Copy(both, other)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(name string) bool { return s[name] == other[name] })
}

// Write makes some paths in a folder as the snapshot has them, and removes those that it lacks.
func (s Snapshot) Write(folder string, names []string) error {
	root, err := openFolder(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range slices.Backward(names) { // what a folder holds goes before the folder
		if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return err
		}
	}
	for _, name := range names {
		if e, ok := s[name]; ok {
			if err := e.write(root, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e entry) write(root *os.Root, name string) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if e.mode == fs.ModeSymlink {
		return root.Symlink(e.content, name)
	}
	return errors.Join(root.WriteFile(name, []byte(e.content), e.mode), root.Chmod(name, e.mode))
}
