package plan

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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
	const (
		failed = "%s is protected, but it changed and could not be set aside (%v). Look at it before you go on."
		done   = "%s is protected, so what appeared there during the command was renamed to %s."
	)
	queue := slices.Clip(watches)
	for len(queue) > 0 {
		w := queue[0]
		queue = queue[1:]
		if w.isUnchanged() {
			continue
		}
		if w.isNewRepository() {
			queue = append(queue, w.inNewRepository()...)
			continue
		}
		moved, err := w.setAside()
		if err != nil {
			notes = append(notes, fmt.Sprintf(failed, w.Path, err))
		} else if moved != "" {
			notes = append(notes, fmt.Sprintf(done, w.Path, moved))
		}
	}
	return notes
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

// inNewRepository lets git init through, but no code with it.
func (w Watch) inNewRepository() []Watch {
	watches := []Watch{{Path: filepath.Join(w.Path, "commondir")}}
	git := gitrepo.Git{Program: w.Git}
	repo := gitrepo.Find(filepath.Dir(w.Path))
	if repo == nil || !git.RunsNothing(repo) || markRemotes(git, repo) != nil {
		watches = append(watches, Watch{Path: filepath.Join(w.Path, "config")})
	}
	hooks := filepath.Join(w.Path, "hooks")
	entries, err := os.ReadDir(hooks)
	linkText, _ := os.Readlink(hooks)
	if err != nil || linkText != "" {
		return append(watches, Watch{Path: hooks})
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".sample") {
			watches = append(watches, Watch{Path: filepath.Join(hooks, entry.Name())})
		}
	}
	return watches
}

// markRemotes keeps a command from choosing where the user's login goes unasked.
func markRemotes(git gitrepo.Git, repo *gitrepo.Repo) error {
	if !git.HasConfirmedRemotes(repo) {
		return nil
	}
	file, err := OpenPlainFile(filepath.Join(repo.Common, "config"), os.O_WRONLY|os.O_APPEND)
	if err != nil {
		return err
	}
	// The blank line ends a value that the last line would continue.
	_, err = file.WriteString("\n\n[picket]\n\tunconfirmedRemotes = true\n")
	return errors.Join(err, file.Close())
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
