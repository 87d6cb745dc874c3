package plan

import (
	"path/filepath"

	"picket/internal/base/home"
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
