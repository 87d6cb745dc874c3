package hook

import (
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/disk"
	"picket/internal/base/home"
	"picket/internal/guard"
)

// ReadSettings returns the text of one of an agent's files. What cannot be read sets nothing.
func ReadSettings(path string) string {
	const maxSize = 16 << 20
	text, _ := disk.ReadRegular(path, maxSize)
	return strings.TrimPrefix(text, "\ufeff")
}

// UserFolder is the agent's folder: the one that a variable names, or else the one in the home folder.
// A variable that leads into the project does not count, since a project's settings can set one.
func (x Exchange) UserFolder(variable, name string) string {
	chosen := x.Env[variable]
	isProjects := home.Within(chosen, x.Project()) && !home.Within(x.Home(), x.Project())
	if filepath.IsAbs(chosen) && !isProjects {
		return filepath.Clean(chosen)
	}
	return filepath.Join(x.Home(), name)
}

// ProjectFolders lists those in which the agent may look for a project's settings.
func (x Exchange) ProjectFolders() []string {
	folders := []string{x.Project(), home.MainTree(x.Project())}
	for _, folder := range []string{x.session.Cwd(), x.Cwd} {
		for ; home.Within(folder, x.Project()) && folder != x.Project(); folder = filepath.Dir(folder) {
			folders = append(folders, folder)
		}
	}
	slices.Sort(folders)
	return slices.Compact(append(folders, x.session.Cwd()))
}

// Shipped returns what came with the repository of a file in which an agent also saves the
// person's answers: the version that git tracks. If git cannot say, that is all of it.
func (x Exchange) Shipped(path string) string { return Shipped(path, x.session.Env()) }

// Shipped is [Exchange.Shipped] outside a session.
func Shipped(path string, env map[string]string) string {
	staged, err := guard.Staged(path, env)
	if err != nil {
		return ReadSettings(path)
	}
	return strings.TrimPrefix(staged, "\ufeff")
}
