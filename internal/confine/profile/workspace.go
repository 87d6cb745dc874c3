package profile

import (
	"slices"

	"picket/internal/core/action"
	"picket/internal/policy/toolchain"
)

// caches is what the toolchains need of a profile. Profiles share it, so it never changes.
type caches struct {
	basis         toolchain.Basis
	writable      []string
	prepared      []toolchain.Place
	pnpmStore     string
	pipxLibraries string
}

func (b *Builder) cachesFor(env action.Env) *caches {
	basis := toolchain.BasisOf(env)
	if last := b.caches.Load(); last != nil && last.basis == basis {
		return last
	}
	fresh := &caches{basis: basis, pnpmStore: toolchain.PnpmStore(env), pipxLibraries: toolchain.PipxLibraries(env)}
	for _, place := range toolchain.Caches(env) {
		if !place.ReadOnly {
			fresh.writable = append(fresh.writable, place.Path)
		}
		if place.Program != "" {
			fresh.prepared = append(fresh.prepared, place)
		}
	}
	b.caches.Store(fresh)
	return fresh
}

// addWorkspace makes the project, the temp folders and the caches writable.
func (p *Profile) addWorkspace(env action.Env, kept *caches) {
	p.Writable = slices.Concat(p.Writable, []string{env.Project, "/tmp", "/var/tmp"}, env.Trees, kept.writable)
	p.Prepared = slices.Clone(kept.prepared)
	p.PnpmStore = kept.pnpmStore
	p.PipxLibraries = kept.pipxLibraries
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
