package profile

import (
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/base/home"
)

// OpenDotenv lets a command read and write the project's dotenv files.
// A user's own rule on them still holds.
func (p *Profile) OpenDotenv() {
	for _, limit := range p.Limits {
		if limit.dotenv {
			p.KeptFromGit = &limit
		}
	}
	p.Limits = slices.DeleteFunc(p.Limits, func(limit Limit) bool { return limit.dotenv })
}

// HidesAsDotenv reports whether [Profile.OpenDotenv] would lift a limit from a real path.
func (p *Profile) HidesAsDotenv(path string) bool {
	return slices.ContainsFunc(p.Limits, func(limit Limit) bool { return limit.dotenv && p.limits(&limit, path) })
}

// Noted puts the profile's notes before an explanation, which may be empty.
func (p *Profile) Noted(explanation string) string {
	if p.Notes == nil {
		return explanation
	}
	return strings.TrimSpace(display.Line("[Picket: "+strings.Join(p.Notes, " ")+"]") + "\n" + explanation)
}

// AllTrees lists the project's own folder, its worktrees wherever they lie, and the added folders.
func (p *Profile) AllTrees() []string {
	isInProject := func(tree string) bool { return home.Within(tree, p.Project) }
	trees := append([]string{p.Project}, p.Trees...)
	for _, tree := range home.Worktrees(p.Project) {
		if isInProject(tree) {
			trees = append(trees, tree)
		}
	}
	return trees
}
