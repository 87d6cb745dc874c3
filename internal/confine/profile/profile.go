// Package profile describes what a confined command may do. Start with
// [Profile]. The policy makes one, the guard consults it, and package sandbox
// has the kernel enforce it. A [Limit] always beats a writable folder.
package profile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/core/action"
)

// Access is what a command may do with a path. Less is stricter.
type Access int

// The kinds of access.
const (
	Hidden Access = iota
	ReadOnly
	Writable
)

// Profile is a named profile, filled in for one project and environment.
type Profile struct {
	Name    string `json:"name"`
	Project string `json:"project"`
	Home    string `json:"home"`
	// Writable holds folders. Without any, the command gets a scratch folder.
	Writable []string `json:"writable,omitempty"`
	// Caches maps a program to the writable folder that it cannot create for itself.
	Caches map[string]string `json:"caches,omitempty"`
	Limits []Limit           `json:"limits"`
	// Closed closes the network.
	Closed bool `json:"closed,omitzero"`
	// KeepEnv names variables to pass on though they look secret; HideEnv, others to remove.
	KeepEnv []string `json:"keepEnv,omitempty"`
	HideEnv []string `json:"hideEnv,omitempty"`
	// IndexDir is where the sandbox remembers what it found in each project.
	IndexDir string `json:"indexDir"`
}

// Limit holds some paths to an access. Only a glob that ends in ** takes in
// what a folder holds.
type Limit struct {
	Access Access        `json:"access"`
	Paths  []action.Glob `json:"paths"`
	Except []action.Glob `json:"except,omitempty"`
	// SparesTracked leaves out the files that git tracks.
	SparesTracked bool `json:"sparesTracked,omitzero"`
}

// Support is what can confine a command on this machine.
type Support struct {
	Backend Backend
	// Reason says why bubblewrap is not in use.
	Reason string
	// Gaps lists what the backend leaves open that bubblewrap would not.
	Gaps []string
}

// Backend is a way to confine a command. It is empty where there is none.
type Backend string

// The backends.
const (
	Bubblewrap Backend = "bubblewrap"
	Landlock   Backend = "landlock"
)

// OutsideRequest is the first line with which the model asks for one run
// outside the sandbox. To the shell it is a comment.
const OutsideRequest = "# picket: outside"

// Within reports whether a path is the folder or lies in it.
func Within(path, folder string) bool {
	return folder == "/" || strings.HasPrefix(path, folder) && (len(path) == len(folder) || path[len(folder)] == '/')
}

// Writes reports whether a path lies in a writable folder, limits aside. A home
// inside a temp folder is still a home.
func (p *Profile) Writes(path string) bool {
	inHome := Within(path, p.Home)
	return slices.ContainsFunc(p.Writable, func(folder string) bool {
		return Within(path, folder) && (!inHome || Within(folder, p.Home))
	})
}

// LimitOn returns the strictest limit that names a real path, or nil.
func (p *Profile) LimitOn(path string) (strictest *Limit) {
	names := func(g action.Glob) bool { return g.Names(path) && (g.Base != "/" || Within(path, p.Project)) }
	for i := range p.Limits {
		limit := &p.Limits[i]
		if (strictest == nil || limit.Access < strictest.Access) && slices.ContainsFunc(limit.Paths, names) && !limit.Excepts(path) {
			strictest = limit
		}
	}
	return strictest
}

// HiddenIn returns a quick test for the many paths in one folder.
func (p *Profile) HiddenIn(folder string) func(path string) bool {
	narrowed := Profile{Project: p.Project}
	for _, limit := range p.Limits {
		limit.Paths = slices.DeleteFunc(slices.Clone(limit.Paths), func(g action.Glob) bool { return !Within(g.Base, folder) && !Within(folder, g.Base) })
		if limit.Access == Hidden {
			narrowed.Limits = append(narrowed.Limits, limit)
		}
	}
	return func(path string) bool { return narrowed.LimitOn(path) != nil }
}

// Excepts reports whether one of the limit's exceptions names the path.
func (l *Limit) Excepts(path string) bool {
	return slices.ContainsFunc(l.Except, func(g action.Glob) bool { return g.Names(path) })
}

// Program finds a program on a PATH, passing over those that a confined command
// could have put there. shadowed says that a shell would find one of those first.
func (p *Profile) Program(name, searchPath string) (path string, shadowed bool) {
	plantable := func(path string) bool { return p.Writes(path) && p.LimitOn(path) == nil || Within(path, p.Project) }
	for _, dir := range filepath.SplitList(searchPath) {
		candidate := filepath.Join(dir, name)
		if !filepath.IsAbs(dir) {
			candidate = filepath.Join(p.Project, candidate)
		}
		if info, err := os.Stat(candidate); err != nil || info.IsDir() || info.Mode()&0o111 == 0 {
			continue
		}
		if target, err := filepath.EvalSymlinks(candidate); err == nil && !plantable(candidate) && !plantable(target) {
			return candidate, shadowed
		}
		shadowed = true
	}
	return "", shadowed
}
