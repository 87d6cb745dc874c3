package git

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/confine/plan"
)

// worktreeConfigs has git read a further config file in each work tree's folder.
var worktreeConfigs = setting{"extensions.worktreeconfig", "true"}

// prepareSparseCheckout makes those files, empty, before a command that will need them.
// They are then protected like any other config, so switching them on runs nothing.
func (r *request) prepareSparseCheckout() {
	m := r.memory()
	p := &r.Command.Profile
	needsThem := func(arg string) bool { return strings.Contains(arg, "sparse-checkout") }
	mayMake := m.repo != nil && !m.isNew && p.Writes(p.Project)
	if !mayMake || !slices.ContainsFunc(r.Command.Argv, needsThem) {
		return
	}
	m.hasEmptyConfigs = true
	for _, folder := range append(plan.Expand(m.repo.Common, "worktrees", "*"), m.repo.Common) {
		m.hasEmptyConfigs = m.hasEmptyConfigs && makeEmpty(filepath.Join(folder, "config.worktree"))
	}
}

// makeEmpty follows no link, and is false if the file holds anything.
func makeEmpty(path string) bool {
	if isRealFolder(filepath.Dir(path)) {
		if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o644); err == nil {
			file.Close()
		}
	}
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() == 0
}
