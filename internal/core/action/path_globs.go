package action

import (
	"path"
	"slices"
	"strings"
)

// Glob is one alternative of a [PathPattern], with its start filled in.
type Glob struct {
	Base string   `json:"base"`           // an absolute path, free of globs; symlinks are not resolved
	Rest []string `json:"rest,omitempty"` // the components after it
}

// Globs returns the paths that the pattern names in a session.
func (p *PathPattern) Globs(env Env) (globs []Glob) {
	for _, g := range p.globs {
		for _, anchor := range env.anchorsOf(g) {
			if path.IsAbs(anchor) {
				globs = append(globs, Glob{path.Join(anchor, g.fixed), g.rest})
			}
		}
	}
	return globs
}

// Deep reports whether the glob ends in **, and so takes in whole folders.
func (g Glob) Deep() bool { return len(g.Rest) > 0 && g.Rest[len(g.Rest)-1] == "**" }

// Names reports whether the glob matches a clean, absolute path.
func (g Glob) Names(name string) bool {
	var exact Resolver
	if !exact.Within(name, g.Base) {
		return false
	}
	return matchParts(g.Rest, components(strings.TrimPrefix(name, g.Base)), exact.matchPart)
}

// NamesFolders reports whether the pattern holds no glob but a final **.
func (p *PathPattern) NamesFolders() bool {
	for _, g := range p.globs {
		if len(g.rest) > 0 && !slices.Equal(g.rest, []string{"**"}) {
			return false
		}
	}
	return true
}
