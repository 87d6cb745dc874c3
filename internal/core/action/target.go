package action

import (
	"strings"

	"picket/internal/core/hole"
)

// Target is what a path action touches.
type Target struct {
	Resolver    *Resolver
	Named, Real string // absolute, before and after symlinks
	Filter      string // if set, only names like this, at any depth in the folder
	Loose       bool   // the path holds a hole, or a glob that matched nothing
	SkipsHidden bool   // a recursive action leaves out names that begin with a dot
	EmptyFolder bool   // a write only makes a folder
}

// names lists the real path, then the others by which the target may be known.
func (t *Target) names() []string {
	names := []string{t.Real}
	if t.Named != t.Real {
		names = append(names, t.Named)
	}
	// An unknown folder may be the project, or the home if a dot follows.
	_, rest, hasFolder := strings.Cut(t.Real[1:], "/")
	if hasFolder && hole.StartsUnknown(t.Real[1:]) {
		names = append(names, t.Resolver.Project+"/"+rest)
		if rest[0] == '.' {
			names = append(names, t.Resolver.Home+"/"+rest)
		}
	}
	return names
}
