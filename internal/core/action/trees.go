package action

import (
	"path"
	"slices"
	"strings"
)

// InProject reports whether a real path lies in the project's own folder or in one of its other trees.
func (r *Resolver) InProject(name string) bool {
	holds := func(tree string) bool { return r.Within(name, tree) }
	return holds(r.Real(r.Project)) || slices.ContainsFunc(r.Trees, holds)
}

// AddWorktree makes a real path a part of the project for the rest of the call,
// if it is a new folder beside the project, or in a folder of worktrees there.
func (r *Resolver) AddWorktree(name string) {
	if r.Zone(name) != Outside || !r.isVacant(name) {
		return
	}
	around := path.Dir(r.Real(r.Project))
	parent := path.Dir(name)
	top := name
	if parent != around && (r.isVacant(parent) || r.holdsTree(parent)) {
		top = parent
	}
	if path.Dir(top) != around || r.isSpokenFor(top) {
		return
	}
	r.Trees = append(slices.Clip(r.Trees), name)
	r.NewTrees = append(r.NewTrees, name)
	r.bases = nil
}

func (r *Resolver) isVacant(name string) bool {
	if !r.lookup(name).exists {
		return true
	}
	entries, err := r.Files.ReadDir(name)
	return err == nil && len(entries) == 0
}

func (r *Resolver) holdsTree(folder string) bool {
	return slices.ContainsFunc(r.Trees, func(tree string) bool { return path.Dir(tree) == folder })
}

// searchedNames are folders that shells and toolchains take code from, as soon as they exist.
var searchedNames = []string{"bin", "sbin", "lib", "go", "node_modules", "perl5", "R", "Library", "Applications"}

// isSpokenFor reports whether some program would look in a new folder unbidden.
func (r *Resolver) isSpokenFor(folder string) bool {
	name := path.Base(folder)
	isSearched := slices.ContainsFunc(searchedNames, func(searched string) bool { return r.same(name, searched) })
	if isSearched || name[0] == '.' {
		return true
	}
	if path.Dir(folder) == "/" && !strings.HasPrefix(name, path.Base(r.Project)) {
		return true
	}
	for variable, value := range r.Vars {
		if variable == "OLDPWD" || variable == "PWD" {
			continue
		}
		for entry := range strings.SplitSeq(value, ":") {
			if r.Within(entry, folder) {
				return true
			}
		}
	}
	return false
}
