package policy

import (
	"slices"

	"picket/internal/base/home"
	"picket/internal/core/action"
	"picket/internal/policy/toolchain"
)

// otherTrees lists the project's worktrees, and the folders that the agent was started
// with, that do not lie in the project's own folder. Of those in a temp folder it lists the worktrees apart.
func otherTrees(env action.Env, added []string) (trees, inTemp []string) {
	worktrees := home.Worktrees(env.Project)
	if len(worktrees)+len(added) == 0 {
		return nil, nil
	}
	paths := &action.Resolver{Env: env}
	user := paths.Real(env.Home)
	worktrees = slices.DeleteFunc(worktrees, func(tree string) bool { return holdsTools(paths, tree) })
	candidates := slices.Clone(worktrees)
	for _, folder := range added {
		candidates = append(candidates, paths.Real(folder))
	}
	for _, tree := range candidates {
		zone := paths.Zone(tree)
		switch {
		case home.Within(user, tree): // it holds everything
		case zone == action.Outside:
			trees = append(trees, tree)
		case zone == action.Temp && slices.Contains(worktrees, tree):
			inTemp = append(inTemp, tree)
		}
	}
	return trees, inTemp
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
