package action

import (
	"path"
	"strings"
)

// Most of the built-in patterns name something in the home folder that is not there.
// No symlink can then lie on the way, so such a pattern needs no resolving.

// homeFolder is what a resolver has learnt about the home folder.
type homeFolder struct {
	real  string
	lacks func(name string) bool
}

// homeBases are a glob's bases under one home folder, kept from call to call.
type homeBases struct {
	home, real string
	bases      []string
}

func (r *Resolver) isAbsentFromHome(g *pathGlob) bool {
	isPlain := g.anchor == "~" && g.fixed != "" && !strings.Contains(g.fixed, "..")
	if !isPlain || len(r.Links) > 0 || !path.IsAbs(r.Home) {
		return false
	}
	if r.home.lacks == nil {
		r.home.real = r.Real(r.Home)
		r.home.lacks = r.Files.Lacks(r.home.real)
	}
	first, _, _ := strings.Cut(g.fixed, "/")
	return r.home.lacks(first)
}

func (r *Resolver) absentBases(g *pathGlob) []string {
	kept := g.inHome.Load()
	if kept != nil && kept.home == r.Home && kept.real == r.home.real {
		return kept.bases
	}
	bases := []string{path.Join(r.Home, g.fixed)}
	if resolved := path.Join(r.home.real, g.fixed); resolved != bases[0] {
		bases = append(bases, resolved)
	}
	g.inHome.Store(&homeBases{home: r.Home, real: r.home.real, bases: bases})
	return bases
}
