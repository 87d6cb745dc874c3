package shell

import (
	"slices"

	"picket/internal/core/action"
	"picket/internal/core/hole"
)

// gitWorktree follows the adding and removing of the project's own worktrees.
func (v *invocation) gitWorktree() {
	if len(v.Operands) == 0 {
		return
	}
	folder := v.Operands[0].Word
	target := v.resolve(folder.Text)
	if v.Subcommands[1] == "remove" {
		losesNothing := !v.Has("--force") && slices.Contains(v.Trees, target) // git refuses if there are changes
		if !losesNothing {
			v.touch(action.Delete, v.dir, folder, access{})
		}
		return
	}
	namesRepository := v.Has("--git-dir") || v.value(v.state, "GIT_DIR") != ""
	isOwn := !v.remote && !namesRepository && v.InProject(v.Real(v.dir))
	if isOwn && !hole.IsUnknown(target) {
		v.AddWorktree(target)
	}
	v.write(folder, access{})
}
