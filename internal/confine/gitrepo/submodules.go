package gitrepo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const maxSubmoduleDepth = 8

// SubmodulesRunNothing reports whether no submodule has hooks, a symlink, or a setting
// that names code. Git enters each for a mere status, and any command can add one.
func (g Git) SubmodulesRunNothing(repo *Repo) bool {
	return g.submodulesRunNothing(repo, maxSubmoduleDepth)
}

func (g Git) submodulesRunNothing(repo *Repo, depth int) bool {
	entries, err := g.run(repo, "ls-files", "--stage", "-z")
	return err == nil && depth > 0 && !slices.ContainsFunc(entries, func(entry string) bool {
		if !strings.HasPrefix(entry, "160000 ") {
			return false
		}
		_, name, _ := strings.Cut(entry, "\t")
		tree := filepath.Join(repo.Tree, name)
		if _, err := os.Lstat(filepath.Join(tree, ".git")); err != nil {
			return false
		}
		sub := Find(tree)
		return sub == nil || sub.hasOwnCode() || sub.HoldsSymlink() || !g.RunsNothing(sub) || !g.submodulesRunNothing(sub, depth-1)
	})
}

func (r *Repo) hasOwnCode() bool {
	hooks, _ := os.ReadDir(filepath.Join(r.Common, "hooks"))
	_, err := os.Lstat(filepath.Join(r.Dir, "commondir"))
	return err == nil || slices.ContainsFunc(hooks, func(hook os.DirEntry) bool { return !strings.HasSuffix(hook.Name(), ".sample") })
}
