package git

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/confine/handoff"
	"picket/internal/confine/profile"
)

// pushToFolder receives a push in a second sandbox, in which that one repository can be
// written. Its hooks run there too, with no credentials.
func (r *request) pushToFolder(path string) (handoff.Reply, error) {
	view, err := r.View()
	if err != nil {
		return handoff.Reply{}, err
	}
	gitDir := findGitDir(path)
	if gitDir == "" || view.Access(gitDir) == profile.Hidden {
		return handoff.Reply{}, fmt.Errorf("the sandbox shows no repository at %s", path)
	}
	if !view.Writes(view.Project) || view.Writes(gitDir) {
		return handoff.Reply{}, hint.Errorf("the profile %s keeps %s read-only", view.Name, gitDir).With(runOutside)
	}
	isSame := func(address string) bool {
		named := r.folderOf(address)
		return named == gitDir || findGitDir(named) == gitDir && !r.MayBePlanted(named)
	}
	to, err := r.reach(destination{address: gitDir, is: isSame, pushes: true, isLocal: true})
	if err != nil {
		return handoff.Reply{}, err
	}
	return r.pushThrough(to, func(input *os.File) (handoff.Reply, error) {
		status, err := r.Run(handoff.Launch{
			Argv:      []string{"git", "receive-pack", "."},
			Dir:       gitDir,
			Files:     []*os.File{input, r.file(stdout), r.file(stderr)},
			Uncovered: handoff.Uncovered{Write: []string{gitDir}},
		})
		return handoff.Reply{Status: status}, err
	})
}

// folderOf reads a remote's address as a path.
func (r *request) folderOf(address string) string {
	path := r.expandHome(strings.TrimPrefix(address, "file://"))
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(r.Command.Profile.Project, path)
}

// findGitDir returns the real path of the repository that git would find at an absolute path, or "".
func findGitDir(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	for _, suffix := range []string{"/.git", "", ".git/.git", ".git"} {
		resolved, err := filepath.EvalSymlinks(path + suffix)
		if err == nil && exists(resolved, "HEAD") && exists(resolved, "objects") {
			return resolved
		}
	}
	return ""
}

func exists(folder, name string) bool {
	_, err := os.Stat(filepath.Join(folder, name))
	return err == nil
}
