package policy

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"picket/internal/action"
)

// The places that a path pattern can name as <NAME>.
const (
	ownFiles = "picket"      // Picket's policy, state and binary
	ownKeys  = "picket-keys" // the keys that Picket holds, and its copies of policy files
)

// Env returns the surroundings in which a session's calls are analysed.
func (p *Policy) Env(cwd, project string, vars map[string]string) action.Env {
	return action.Env{
		Cwd: cwd, Home: p.where.Dirs.User, Project: project, Vars: vars, Places: p.places,
		Files: action.Disk{}, FoldCase: runtime.GOOS == "darwin",
	}
}

// privateNames lists what in the state folder is neither changed by a call nor shown to a confined command.
func privateNames() []string {
	return []string{"key", "trusted", lastGoodFolder, "picket.db", "picket.db-wal", "picket.db-shm"}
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
		holds := func(path string) bool { return strings.HasPrefix(path+"/", dir+"/") }
		if !holds(w.Project) && !holds(w.Dirs.User) {
			own = append(own, dir)
			continue
		}
		// The folder is shared with ordinary work, so only Picket's part of it counts.
		for _, name := range append(privateNames(), "picket.sock", "uses-postgresql") {
			own = append(own, filepath.Join(dir, name))
		}
	}
	keys := append(p.Egress.keyFiles(), filepath.Join(w.Dirs.State, "key"), filepath.Join(w.Dirs.State, lastGoodFolder))
	return map[string][]string{ownFiles: own, ownKeys: keys}
}
