package plan

import (
	"picket/internal/base/home"
	"picket/internal/confine/profile"
)

// Shown is a file, folder or socket that one command sees whatever its profile says.
type Shown struct {
	Path     string `json:"path"`
	Writable bool   `json:"writable,omitzero"`
}

// findShown passes over a path that an earlier command could have led elsewhere.
func (p *Plan) findShown() {
	for _, shown := range p.Command.Shown {
		t := p.paths.resolve(shown.Path)
		if t.exists && !t.locked && !p.redirected(t) {
			p.Shown = append(p.Shown, Shown{Path: t.path, Writable: shown.Writable})
			p.isDir[t.path] = t.dir
		}
	}
}

// shownAccess returns the access that the innermost shown path around a real path gives.
func (p *Plan) shownAccess(path string) (access profile.Access, isShown bool) {
	var innermost Shown
	for _, shown := range p.Shown {
		if home.Within(path, shown.Path) && len(shown.Path) >= len(innermost.Path) {
			innermost = shown
		}
	}
	if innermost.Writable {
		return profile.Writable, true
	}
	return profile.ReadOnly, innermost.Path != ""
}

// Route returns the real path of each symlink on the way to an absolute path, and then where it leads.
func Route(path string) []string {
	t := resolver{}.resolve(path)
	var route []string
	for _, l := range t.links {
		route = append(route, l.path)
	}
	return append(route, t.path)
}
