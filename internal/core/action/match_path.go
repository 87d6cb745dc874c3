package action

import (
	"path"
	"slices"
	"strings"

	"picket/internal/core/hole"
)

// Match reports whether the action may touch a path that the pattern names and
// no exception does. That includes a recursive action on a folder that holds
// one, unless the pattern begins with **, which any folder could hold.
func (p *PathPattern) Match(a *Action, except []*PathPattern) bool {
	t := a.Target
	if t == nil {
		return false
	}
	for i, name := range t.names() {
		reaches := func(g *pathGlob) bool { return g.reaches(a, name) }
		excepts := func(e *PathPattern) bool { return e.names(t, t.Real) || i > 0 && e.names(t, name) }
		if slices.ContainsFunc(p.globs, reaches) && !slices.ContainsFunc(except, excepts) {
			return true
		}
	}
	return false
}

// Covers reports whether the action's real target surely is one that the pattern names.
func (p *PathPattern) Covers(a *Action) bool {
	return a.Target != nil && !a.Traits.Has(Unresolved) && p.names(a.Target, a.Target.Real)
}

// names reports whether the pattern names the path, taking it as plain text.
func (p *PathPattern) names(t *Target, name string) bool {
	if t.Filter != "" {
		name = path.Join(name, t.Filter)
	}
	r := t.Resolver
	for _, g := range p.globs {
		for _, base := range r.basesOf(g) {
			if r.Within(name, base) && matchParts(g.rest, components(name[len(base):]), r.matchPart) {
				return true
			}
		}
	}
	return false
}

// reaches reports whether the action, on the path with this name, may touch what the glob names.
func (g *pathGlob) reaches(a *Action, name string) bool {
	t := a.Target
	r := t.Resolver
	for _, base := range r.basesOf(g) {
		mayOverlap := t.Loose || r.Within(name, base) || r.Within(base, name)
		if mayOverlap && g.reachesFrom(base, a, name) {
			return true
		}
	}
	return false
}

func (g *pathGlob) reachesFrom(base string, a *Action, name string) bool {
	t := a.Target
	r := t.Resolver
	const usualDepth = 16 // so that both lists stay on the stack
	want := appendComponents(make([]string, 0, usualDepth), base)
	escapeGlobs(want) // a folder's own name is never a glob
	want = append(want, g.rest...)
	have := appendComponents(make([]string, 0, usualDepth), name)
	same := r.matchPart
	if t.Loose || t.Filter != "" {
		same = func(want, have string) bool {
			return r.matchPart(want, have) || a.mayBe(have, want, name, g.floats())
		}
	}
	found := have
	if t.Filter != "" {
		found = append(slices.Clip(have), t.Filter)
	}
	if matchParts(want, found, same) {
		return true
	}
	below, ok := leadsInto(want, have, same)
	if !ok || g.floats() || !a.extendsTo(name, base, below) {
		return false
	}
	// A search of the project reads only the files that are there.
	searchesProject := a.Kind == Read && g.anchor == "" && len(g.rest) > 0
	isPlain := !t.Loose && t.Filter == ""
	return !searchesProject || !isPlain || r.finds(name, below, "*")
}

// mayBe reports whether a component that is itself a glob, or holds a hole, could be the wanted one.
func (a *Action) mayBe(have, want, name string, floats bool) bool {
	glob := hole.Fill(have, "*")
	isPlain := glob == have && !isGlob(have)
	isUnknownFolder := hole.StartsUnknown(name[1:]) && hole.StartsUnknown(have)
	if isPlain || isUnknownFolder || strings.Contains(have, hole.Name) {
		return false
	}
	if glob[0] == '*' {
		if have == a.Target.Filter {
			return false // extendsTo looks at the files that are really there
		}
		readsWholeFolder := a.Kind == Read && glob == "*" && !floats
		if strings.HasSuffix(name, have) && !readsWholeFolder {
			return false // *.toml matched no file, so it is none of them
		}
	}
	missesHidden := want[0] == '.' && glob[0] != '.'
	return !missesHidden && MatchName(glob, want)
}

// extendsTo reports whether the action on a folder extends to what a pattern names below it.
func (a *Action) extendsTo(folder, base string, below []string) bool {
	t := a.Target
	r := t.Resolver
	isHidden := func(part string) bool { return part[0] == '.' }
	switch {
	case a.Traits.Has(Guessed): // a folder such as ~/.aws stands for the files right in it
		return len(below) == 1 && !r.Within(r.Real(r.Project), t.Real) && !r.Within(r.Real(r.Home), t.Real)
	case t.Filter != "":
		return a.filterNames(base, below) || r.finds(folder, below, t.Filter)
	case !a.Traits.Has(Recursive):
		return false
	case !t.SkipsHidden:
		return true
	case a.Kind == Read:
		return !slices.ContainsFunc(below, isHidden) && r.Exists(base)
	}
	return !isHidden(below[0])
}

// filterNames reports whether a search's filter fits a component of the pattern.
func (a *Action) filterNames(base string, below []string) bool {
	r := a.Target.Resolver
	filter := a.Target.Filter
	recursive := a.Traits.Has(Recursive)
	for i, part := range below {
		// A name that the search spells out counts whether or not the file is there yet.
		counts := recursive || i == len(below)-1
		isSpeltOut := counts && strings.Trim(part, "*") != "" && filter[0] != '*'
		if isSpeltOut && (r.matchPart(part, filter) || MatchName(filter, part)) {
			return true
		}
		fitsPlainName := recursive && !isGlob(part) && MatchName(filter, part)
		if fitsPlainName && r.Exists(base) {
			return true
		}
	}
	return false
}

// finds looks for a file below dir that fits both the pattern and the filter.
// Once a call has listed too many folders, it says yes.
func (r *Resolver) finds(dir string, want []string, filter string) bool {
	if len(want) == 0 {
		return MatchName(filter, path.Base(dir)) && r.Exists(dir)
	}
	if !isGlob(want[0]) {
		return r.finds(path.Join(dir, want[0]), want[1:], filter)
	}
	if want[0] == "**" && r.finds(dir, want[1:], filter) {
		return true
	}
	const maxWalked = 20_000
	if r.walked > maxWalked {
		return true
	}
	if !r.lookup(dir).exists {
		return false
	}
	entries, _ := r.Files.ReadDir(dir)
	r.walked++
	for _, e := range entries {
		rest := want[1:]
		if want[0] == "**" && e.IsDir() {
			rest = want
		}
		if r.matchPart(want[0], e.Name()) && r.finds(path.Join(dir, e.Name()), rest, filter) {
			return true
		}
	}
	return false
}
