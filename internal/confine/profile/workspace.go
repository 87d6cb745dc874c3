package profile

import (
	"slices"

	"picket/internal/core/action"
	"picket/internal/policy/toolchain"
)

// addWorkspace makes the project, the temp folders and the caches writable.
func (p *Profile) addWorkspace(env action.Env) {
	p.Writable = slices.Concat(p.Writable, []string{env.Project, "/tmp", "/var/tmp"}, env.Trees)
	for _, place := range toolchain.Caches(env) {
		if !place.ReadOnly {
			p.Writable = append(p.Writable, place.Path)
		}
		if place.Program != "" {
			p.Prepared = append(p.Prepared, place)
		}
	}
	p.PnpmStore = toolchain.PnpmStore(env)
	p.PipxLibraries = toolchain.PipxLibraries(env)
}

// inOtherTrees repeats for each of the project's other trees the globs that would hold in its own folder only.
func inOtherTrees(globs []action.Glob, env action.Env) []action.Glob {
	all := slices.Clip(globs)
	for _, glob := range globs {
		if glob.Base != "/" || len(glob.Rest) < 2 || glob.Rest[0] != "**" {
			continue
		}
		for _, tree := range slices.Concat(env.Trees, env.TempTrees) {
			all = append(all, action.Glob{Base: tree, Rest: glob.Rest})
		}
	}
	return all
}
