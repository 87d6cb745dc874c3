package plan

import (
	"path/filepath"
	"slices"

	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
	"picket/internal/core/action"
)

// worktreeGlobs name what tells git which code to run in the repository's other
// work trees: the file that leads to the config, and hooks that lie in each tree.
func (p *Plan) worktreeGlobs(hooks string) (globs []action.Glob) {
	for _, tree := range home.Worktrees(p.Project) {
		if !p.Writes(tree) {
			continue
		}
		globs = append(globs, action.Glob{Base: filepath.Join(tree, ".git")})
		if home.Within(hooks, p.Project) && !home.Within(hooks, p.Repo.Common) {
			own := filepath.Join(tree, p.Shorten(hooks))
			globs = append(globs, action.Glob{Base: own, Rest: []string{"**"}})
		}
	}
	return append(globs, action.Glob{Base: filepath.Join(p.Repo.Common, "config.worktree")})
}

// treeOf returns the innermost of the project's trees that holds a real path, or "".
func (p *Plan) treeOf(path string) string { return gitrepo.Innermost(p.trees, path) }

// worktreeOf is like treeOf, but returns "" for a folder that is no work tree of the project's repository.
func (p *Plan) worktreeOf(path string) string {
	tree := p.treeOf(path)
	if tree == p.Project {
		return tree
	}
	if p.worktrees == nil {
		p.worktrees = append(home.Worktrees(p.Project), p.Project)
	}
	if slices.Contains(p.worktrees, tree) {
		return tree
	}
	return ""
}
