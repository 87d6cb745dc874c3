// Package gitrepo asks git about a project's repository. Start with [Find].
// It runs no code that the repository names, and follows no pointer that a
// confined command could have forged.
package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Repo is a work tree with its git folders, as real paths.
type Repo struct {
	Tree   string
	Dir    string // holds HEAD and the index
	Common string // holds objects, config and hooks; Dir, except in a linked worktree
}

// Find returns the repository whose work tree starts at tree, or nil.
func Find(tree string) *Repo {
	dotGit := filepath.Join(tree, ".git")
	info, err := os.Stat(dotGit)
	if err != nil {
		return nil
	}
	repo := &Repo{Tree: tree}
	if info.IsDir() {
		repo.Dir, _ = filepath.EvalSymlinks(dotGit)
	} else {
		repo.Dir = pointer(dotGit)
	}
	repo.Common = repo.Dir
	// A linked worktree's folder points back at it.
	if !info.IsDir() && pointer(filepath.Join(repo.Dir, "gitdir")) == dotGit {
		repo.Common = pointer(filepath.Join(repo.Dir, "commondir"))
	}
	if _, err := os.Stat(filepath.Join(repo.Common, "objects")); err != nil || repo.Common == "" {
		return nil
	}
	return repo
}

// HoldsSymlink reports whether git's own folder holds a symlink, through which
// git would write a message or a log to any file. A linked hooks folder is usual.
func (r *Repo) HoldsSymlink() bool {
	return fs.WalkDir(os.DirFS(r.Common), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist): // git is at work
			return nil
		case err != nil:
			return err
		case entry.IsDir() && (name == "objects" || name == "lfs/objects" || name == "hooks"):
			return fs.SkipDir
		case entry.Type()&fs.ModeSymlink != 0 && name != "hooks":
			return fs.ErrInvalid
		}
		return nil
	}) != nil
}

// IsPointer reports whether git may take a file for one that names a repository.
func IsPointer(file string) bool {
	const largest = 1 << 20 // that git reads
	info, err := os.Stat(file)
	return err == nil && !info.IsDir() && info.Size() <= largest
}

// pointer follows a file that holds one path.
func pointer(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 4096 {
		return ""
	}
	text, _ := os.ReadFile(file)
	target, _ := filepath.EvalSymlinks(from(filepath.Dir(file), strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:"))))
	return target
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Git is the program, and the environment of the session that it answers for.
type Git struct {
	Program string
	Env     map[string]string
}

func (g Git) run(repo *Repo, args ...string) ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, g.Program, append([]string{"--literal-pathspecs", "-c", "core.fsmonitor=false"}, args...)...)
	command.Dir = repo.Tree
	command.Env = []string{"GIT_DIR=" + repo.Dir, "GIT_COMMON_DIR=" + repo.Common, "GIT_WORK_TREE=" + repo.Tree}
	for name, value := range g.Env {
		if name == "HOME" || name == "XDG_CONFIG_HOME" || strings.HasPrefix(name, "GIT_CONFIG_") {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	out, err := command.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(failed.Stderr))
	}
	if err != nil {
		return nil, fmt.Errorf("git %s in %s: %w", args[0], repo.Tree, err)
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), nil
}

// Tracked returns the files in the index that are, or lie in, the given paths,
// each with the id of its content.
func (g Git) Tracked(repo *Repo, paths ...string) (map[string]string, error) {
	entries, err := g.run(repo, append([]string{"ls-files", "--stage", "-z", "--"}, paths...)...)
	tracked := map[string]string{}
	for _, entry := range entries {
		if head, name, ok := strings.Cut(entry, "\t"); ok {
			tracked[filepath.Join(repo.Tree, name)] = strings.Fields(head)[1]
		}
	}
	return tracked, err
}

// Untracked returns the files that git add -A would add.
func (g Git) Untracked(repo *Repo) ([]string, error) {
	names, err := g.run(repo, "ls-files", "--others", "--exclude-standard", "-z")
	for i, name := range names {
		names[i] = filepath.Join(repo.Tree, name)
	}
	return names, err
}

// Changed returns the files that differ between the revisions, as git diff-tree takes them.
// It returns none if one of them is no revision.
func (g Git) Changed(repo *Repo, revisions ...string) []string {
	names, _ := g.run(repo, slices.Concat([]string{"diff-tree", "-r", "--no-commit-id", "--name-only", "-z"}, revisions, []string{"--"})...)
	for i, name := range names {
		names[i] = filepath.Join(repo.Tree, name)
	}
	return names
}

// HasRef reports whether the repository has a ref of this full name.
func (g Git) HasRef(repo *Repo, name string) bool {
	_, err := g.run(repo, "show-ref", "--verify", "--quiet", "--", name)
	return err == nil
}

// ContentID returns the id that git would give a file's content.
func (g Git) ContentID(repo *Repo, file string) string {
	var id string
	if out, err := g.run(repo, "hash-object", "--no-filters", "--", file); err == nil && len(out) > 0 {
		id = strings.TrimSpace(out[0])
	}
	return id
}
