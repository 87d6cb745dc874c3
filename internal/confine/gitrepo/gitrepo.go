// Package gitrepo asks git about a project's repository. Start with [Find].
// It runs no code that the repository names, and follows no pointer that a
// confined command could have forged.
package gitrepo

import (
	"os"
	"path/filepath"
	"strings"
)

// TrackedHookFolders are where projects usually keep the hooks that they share.
var TrackedHookFolders = []string{".husky", ".githooks"}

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

// pointer follows a file that holds one path.
func pointer(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 4096 {
		return ""
	}
	text, _ := os.ReadFile(file)
	path := strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:"))
	target, _ := filepath.EvalSymlinks(absolute(filepath.Dir(file), path))
	return target
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
