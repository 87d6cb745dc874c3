package policy

import (
	"maps"
	"os"
	"path/filepath"

	"picket/internal/base/disk"
	"picket/internal/base/home"
	"picket/internal/core/action"
)

// The places that a path pattern can name as <NAME>.
const (
	ownFiles = "picket"      // Picket's policy, state and binary
	ownKeys  = "picket-keys" // the keys that Picket holds, and its copies of policy files

	agentNotes = "agent-notes" // see [WithNotes]
)

// WithNotes names the folders, or single files, in which a session's agent keeps its plans and its memory.
func WithNotes(env action.Env, folders []string) action.Env {
	places := map[string][]string{agentNotes: folders}
	maps.Copy(places, env.Places)
	env.Places = places
	return env
}

// Env returns the surroundings in which a session's calls are analysed. The
// added folders are those that the agent was started with.
func (p *Policy) Env(cwd, project string, vars map[string]string, added ...string) action.Env {
	env := action.Env{
		Cwd: cwd, Home: p.where.Dirs.User, Project: project, Vars: vars, Places: p.places,
		Files: disk.Files{}, FoldCase: home.FoldsCase, Branch: p.readBranch,
	}
	env.Trees, env.TempTrees = otherTrees(env, added)
	return env
}

// findPlaces lists Picket's own paths, once the files have been read.
func (p *Policy) findPlaces() map[string][]string {
	w := p.where
	own := appaFiles(w)
	for _, file := range p.Files {
		own = append(own, file.Path)
	}
	if binary, err := os.Executable(); err == nil {
		own = append(own, binary)
	}
	for _, dir := range []string{w.Dirs.Config, w.Dirs.State} {
		own = append(own, home.OwnPaths(dir, w.Project, w.Dirs.User)...)
	}
	keys := append(p.Egress.keyFiles(), filepath.Join(w.Dirs.State, "key"), filepath.Join(w.Dirs.State, home.LastGood))
	keys = append(keys, w.Dirs.Report()) // it holds the commands of every project
	return map[string][]string{ownFiles: own, ownKeys: keys}
}
