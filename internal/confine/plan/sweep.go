package plan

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

// Watch is a protected path that no mount can cover, because it is a symlink or
// does not exist: a mount point would be a phantom file. It is checked once
// the command has ended.
type Watch struct {
	Path string
	Link string // what the symlink must still say; empty if nothing may be there
	Git  string // if set, Path is a .git that the command may create, and this the git that checks it
}

// Sweep sets aside what a command put at watched paths, and says what it did.
// Nothing is deleted.
func Sweep(watches []Watch) (notes []string) {
	for _, w := range watches {
		switch {
		case w.isUnchanged():
		case w.isNewRepository():
			notes = append(notes, sweepNewProject(gitrepo.Git{Program: w.Git}, w.Path)...)
		default:
			notes = append(notes, w.sweep()...)
		}
	}
	return notes
}

// sweep returns no note if nothing is there.
func (w Watch) sweep() []string {
	const (
		failed = "%s is protected, but it changed and could not be set aside (%v). Look at it before you go on."
		done   = "%s is protected, so what appeared there during the command was renamed to %s."
	)
	moved, err := w.setAside()
	switch {
	case err != nil:
		return []string{fmt.Sprintf(failed, w.Path, err)}
	case moved != "":
		return []string{fmt.Sprintf(done, w.Path, moved)}
	}
	return nil
}

func (w Watch) isUnchanged() bool {
	if w.Link != "" {
		text, _ := os.Readlink(w.Path)
		return text == w.Link
	}
	_, err := os.Lstat(w.Path)
	return isMissing(err)
}

func isMissing(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) }

func (w Watch) isNewRepository() bool {
	if w.Git == "" {
		return false
	}
	info, err := os.Lstat(w.Path)
	return err == nil && info.IsDir()
}

// setAside runs with the user's full rights, so it follows no symlink: one on
// the way is what it renames.
func (w Watch) setAside() (moved string, err error) {
	dir, err := openRoot()
	if err != nil {
		return "", err
	}
	defer dir.close()
	parts := strings.Split(w.Path[1:], "/")
	for len(parts) > 1 {
		if err := dir.enter(parts[0]); err != nil {
			break
		}
		parts = parts[1:]
	}
	name := parts[0]
	newName := dir.freeName(name + setAsideSuffix)
	err = dir.rename(name, newName)
	if err == nil {
		moved = filepath.Join(dir.path, newName)
	} else if !isMissing(err) {
		return "", err
	}
	if w.Link != "" && len(parts) == 1 {
		return moved, unix.Symlinkat(w.Link, dir.fd, name)
	}
	return moved, nil
}
