package git

import (
	"path"
	"strings"

	"picket/internal/base/home"
	"picket/internal/confine/handoff"
	"picket/internal/core/action"
)

// keptFromGit replies with the patterns of the files that git add must pass over in a folder.
// The sandbox lists only those that were there when the command started.
func (r *request) keptFromGit(dir string) handoff.Reply {
	p := &r.Command.Profile
	if p.KeptFromGit == nil || !home.Within(dir, p.Project) {
		return handoff.Reply{}
	}
	var lines []string
	for _, pattern := range asPatterns(p.KeptFromGit.Paths, p.Project) {
		lines = append(lines, pattern, "!"+pattern+"/")
	}
	for _, pattern := range asPatterns(p.KeptFromGit.Except, p.Project) {
		lines = append(lines, "!"+pattern)
	}
	return handoff.Reply{Data: lines}
}

func asPatterns(globs []action.Glob, project string) (patterns []string) {
	for _, glob := range globs {
		rest := path.Join(glob.Rest...)
		switch {
		case glob.Base == "/" && strings.HasPrefix(rest, "**/"):
			patterns = append(patterns, rest)
		case home.Within(glob.Base, project):
			patterns = append(patterns, path.Join("/", glob.Base[len(project):], rest))
		}
	}
	return patterns
}
