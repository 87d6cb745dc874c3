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

// newRepository is one that a command has made. It stays, but no code stays with it.
type newRepository struct {
	git   gitrepo.Git
	sieve gitrepo.Sieve
	// mayBePlanted is false for a real path that was out of the command's reach.
	mayBePlanted func(path string) bool
}

// sweepNewProject lets git init through in the project's own folder.
func sweepNewProject(git gitrepo.Git, dotGit string) []string {
	repo := &gitrepo.Repo{Tree: filepath.Dir(dotGit), Dir: dotGit, Common: dotGit}
	made := newRepository{git: git, sieve: gitrepo.Sieve{Repo: repo}, mayBePlanted: func(string) bool { return true }}
	notes := Sweep([]Watch{{Path: filepath.Join(dotGit, "commondir")}})
	notes = append(notes, made.sweep()...)
	if gitrepo.Find(repo.Tree) == nil || markRemotes(git, repo) != nil {
		notes = append(notes, Sweep([]Watch{{Path: filepath.Join(dotGit, "config")}})...)
	}
	return notes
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

func (r newRepository) sweep() []string {
	repo := r.sieve.Repo
	notes := r.sweepConfig(filepath.Join(repo.Common, "config"))
	notes = append(notes, r.sweepConfig(filepath.Join(repo.Dir, "config.worktree"))...)
	return append(notes, r.sweepHooks(filepath.Join(repo.Common, "hooks"))...)
}

// sweepConfig writes the harmless settings back, so that a clone keeps its remote and its branches.
func (r newRepository) sweepConfig(path string) []string {
	whole := Watch{Path: path}
	if whole.isUnchanged() || !r.mayBePlanted(path) {
		return nil
	}
	text, err := readPlainFile(path)
	if err != nil || len(text) == maxPlainFile {
		return whole.sweep()
	}
	kept, dropped, err := r.git.Sift(text, r.sieve)
	if err != nil {
		return whole.sweep()
	}
	if dropped == nil && !hasSecondName(path) {
		return nil
	}
	notes := whole.sweep()
	if createWithText(path, kept) != nil || dropped == nil {
		return notes
	}
	const sifted = "Its settings were kept, except those that may run code: %.300s."
	return append(notes, fmt.Sprintf(sifted, listSome(dropped)))
}

// hasSecondName reports whether a later command could write to a file by a hard link, past its mount.
func hasSecondName(path string) bool {
	var stat unix.Stat_t
	return unix.Lstat(path, &stat) != nil || stat.Nlink > 1
}

// createWithText follows no symlink, and replaces nothing.
func createWithText(path string, text []byte) error {
	fd, err := openWithoutSymlinks(filepath.Dir(path), folderFlags)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	created, err := unix.Openat(fd, filepath.Base(path), unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o644)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(created), path)
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}

func (r newRepository) sweepHooks(folder string) (notes []string) {
	whole := Watch{Path: folder}
	if whole.isUnchanged() || !r.mayBePlanted(folder) {
		return nil
	}
	entries, err := os.ReadDir(folder)
	linkText, _ := os.Readlink(folder)
	if err != nil || linkText != "" {
		return whole.sweep()
	}
	for _, entry := range entries {
		hook := Watch{Path: filepath.Join(folder, entry.Name())}
		if !neverRuns(entry.Name()) && r.mayBePlanted(hook.Path) && !r.isUsualHook(hook.Path) {
			notes = append(notes, hook.sweep()...)
		}
	}
	return notes
}

func neverRuns(hook string) bool {
	return strings.HasSuffix(hook, ".sample") || strings.Contains(hook, setAsideSuffix)
}

// isUsualHook reports whether the user's own git would have put the same hook there.
func (r newRepository) isUsualHook(path string) bool {
	text, err := readPlainFile(path)
	if err != nil || hasSecondName(path) {
		return false
	}
	if gitrepo.IsLFSHook(string(text)) {
		return true
	}
	templates := r.git.TemplateHooks()
	if templates == "" {
		return false
	}
	template := resolver{}.resolve(filepath.Join(templates, filepath.Base(path))).path
	own, err := readPlainFile(template)
	return err == nil && string(own) == string(text) && !r.mayBePlanted(template)
}
