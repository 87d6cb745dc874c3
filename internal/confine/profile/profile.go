// Package profile describes what a confined command may do. Start with [Build],
// which fills a [Profile] in from the policy. The guard consults it, and package
// runner has the kernel enforce it. A [Limit] always beats a writable folder.
package profile

import (
	"slices"

	"picket/internal/base/home"
	"picket/internal/policy/toolchain"
)

// Profile is a named profile, filled in for one project and environment.
type Profile struct {
	Name    string `json:"name"`
	Project string `json:"project"`
	Home    string `json:"home"`
	// Trees holds the project's other worktrees and added folders.
	Trees []string `json:"trees,omitempty"`
	// Writable holds folders. Without any, the command gets a scratch folder.
	Writable []string `json:"writable,omitempty"`
	// Prepared holds what toolchains cannot create for themselves in the sandbox.
	Prepared []toolchain.Place `json:"prepared,omitempty"`
	// Granted holds what is created and made writable for this one command.
	Granted []toolchain.Place `json:"granted,omitempty"`
	// Removed holds the folders in the project that this one command visibly deletes or moves.
	Removed []string `json:"removed,omitempty"`
	// PnpmStore and PipxLibraries are folders that those clients must be told of.
	PnpmStore     string `json:"pnpmStore,omitempty"`
	PipxLibraries string `json:"pipxLibraries,omitempty"`

	Limits []Limit `json:"limits"`
	// KeptFromGit names files that the command may use, but that git add -A must pass over. Its Access does not count.
	KeptFromGit *Limit `json:"keptFromGit,omitempty"`
	// Closed closes the network.
	Closed bool `json:"closed,omitzero"`
	// Filter has each connection judged, unless the network is closed. Without it, the network is open.
	Filter *Filter `json:"filter,omitzero"`
	// KeepEnv names variables to pass on though they look secret; HideEnv, others to remove.
	KeepEnv []string `json:"keepEnv,omitempty"`
	HideEnv []string `json:"hideEnv,omitempty"`
	// Outside holds the run patterns of what is handed off unasked.
	Outside []string `json:"outside,omitempty"`
	// Notes follow the command's output, whatever comes of it.
	Notes []string `json:"notes,omitempty"`
	// DotenvRefused says that the project has dotenv files, and that the person has not let commands read them.
	DotenvRefused bool `json:"dotenvRefused,omitzero"`
	// IndexDir is where the sandbox remembers what it found in each project.
	IndexDir string `json:"indexDir"`
}

// OutsideRequest is the first line with which the model asks for one run
// outside the sandbox. To the shell it is a comment.
const OutsideRequest = "# picket: outside"

// RunOutside is the repair for what no sandbox allows, as a model is told it.
const RunOutside = "to run it outside the sandbox, make `" + OutsideRequest + "` the command's first line"

// Writes reports whether a path lies in a writable folder, limits aside. A home
// inside a temp folder is still a home.
func (p *Profile) Writes(path string) bool {
	inHome := home.Within(path, p.Home)
	return slices.ContainsFunc(p.Writable, func(folder string) bool {
		return home.Within(path, folder) && (!inHome || home.Within(folder, p.Home))
	})
}
