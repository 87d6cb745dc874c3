package gitrepo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxSubmoduleDepth = 8
	submoduleMode     = "160000 " // starts its entry in the index
)

// SubmodulesRunNothing reports whether no submodule has hooks, a symlink, or a setting
// that names code. Git enters each for a mere status, and any command can add one.
func (g Git) SubmodulesRunNothing(repo *Repo) bool {
	return g.submodulesRunNothing(repo, maxSubmoduleDepth)
}

func (g Git) submodulesRunNothing(repo *Repo, depth int) bool {
	entries, err := g.run(repo, "ls-files", "--stage", "-z")
	if err != nil || depth == 0 {
		return false
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry, submoduleMode) {
			continue
		}
		_, name, _ := strings.Cut(entry, "\t")
		if !g.submoduleRunsNothing(filepath.Join(repo.Tree, name), depth) {
			return false
		}
	}
	return true
}

func (g Git) submoduleRunsNothing(tree string, depth int) bool {
	if _, err := os.Lstat(filepath.Join(tree, ".git")); err != nil {
		return true // it is not checked out
	}
	sub := Find(tree)
	if sub == nil || sub.hasOwnCode() || sub.HoldsSymlink() {
		return false
	}
	return g.RunsNothing(sub) && g.submodulesRunNothing(sub, depth-1)
}

func (r *Repo) hasOwnCode() bool {
	if _, err := os.Lstat(filepath.Join(r.Dir, "commondir")); err == nil {
		return true
	}
	hooks, _ := os.ReadDir(filepath.Join(r.Common, "hooks"))
	return slices.ContainsFunc(hooks, func(hook os.DirEntry) bool { return !strings.HasSuffix(hook.Name(), ".sample") })
}
