package gitrepo

import (
	"maps"

	"picket/internal/base/home"
)

// maxPathspecs bounds the paths that git is given: it compares each with every file that it tracks.
const maxPathspecs = 32

// Innermost returns the innermost of the folders that holds a path, or "".
func Innermost(folders []string, path string) (innermost string) {
	for _, folder := range folders {
		if home.Within(path, folder) && len(folder) > len(innermost) {
			innermost = folder
		}
	}
	return innermost
}

// TrackedAmong asks about each path in the repository of the innermost of the folders that holds it.
// It returns at least what [Git.Tracked] does, and the paths about which git has given an answer.
func (g Git) TrackedAmong(folders, paths []string) (tracked map[string]string, answered []string) {
	byFolder := map[string][]string{}
	for _, path := range paths {
		folder := Innermost(folders, path)
		byFolder[folder] = append(byFolder[folder], path)
	}
	delete(byFolder, "")
	tracked = map[string]string{}
	for folder, held := range byFolder {
		repo := Around(folder)
		if repo == nil || g.Program == "" {
			continue
		}
		asked := held
		if len(held) > maxPathspecs {
			asked = nil
		}
		found, err := g.Tracked(repo, asked...)
		if err == nil {
			maps.Copy(tracked, found)
			answered = append(answered, held...)
		}
	}
	return tracked, answered
}

// Around returns the repository whose work tree holds a folder, or nil.
func Around(folder string) *Repo { return Find(home.Project(folder)) }
