package policy

import (
	"slices"

	"picket/internal/base/home"
	"picket/internal/core/action"
	"picket/internal/policy/toolchain"
)

// otherTrees lists the project's worktrees, and the folders that the agent was
// started with, that lie neither in the project's own folder nor in a temp folder.
func otherTrees(env action.Env, added []string) (trees []string) {
	candidates := home.Worktrees(env.Project)
	if len(candidates)+len(added) == 0 {
		return nil
	}
	paths := &action.Resolver{Env: env}
	user := paths.Real(env.Home)
	candidates = slices.DeleteFunc(candidates, func(tree string) bool { return holdsTools(paths, tree) })
	for _, folder := range added {
		candidates = append(candidates, paths.Real(folder))
	}
	for _, tree := range candidates {
		holdsEverything := home.Within(user, tree)
		if paths.Zone(tree) == action.Outside && !holdsEverything {
			trees = append(trees, tree)
		}
	}
	return trees
}

// holdsTools reports whether a folder may be one that an approved install could
// write. A .git that was put there then must not keep it open.
func holdsTools(paths *action.Resolver, tree string) bool {
	for _, folder := range toolchain.AllInstallFolders(paths.Env) {
		if home.Within(tree, paths.Real(folder)) {
			return true
		}
	}
	return false
}
