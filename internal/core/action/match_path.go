package action

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"picket/internal/core/hole"
)

// PathPattern matches read, write and delete actions. It is a glob with *, ?,
// [a-z], {a,b} and **, that starts at "/", "~", "$VARIABLE", "<place>" or
// otherwise the project. Symlinks are resolved on both sides.
type PathPattern struct{ globs []*pathGlob }

// pathGlob is one alternative of a pattern.
type pathGlob struct {
	anchor string   // "/", "~", "$NAME", "<name>", or "" for the project
	fixed  string   // the components after it that hold no glob
	rest   []string // the others
}

// ParsePathPattern compiles a pattern such as "release/**". It may name the given places.
func ParsePathPattern(text string, places ...string) (*PathPattern, error) {
	alternatives, ok := ExpandBraces(text)
	switch {
	case strings.TrimSpace(text) == "":
		return nil, errors.New("the path pattern is empty")
	case !ok:
		return nil, errors.New("the pattern is too long or has too many alternatives")
	case strings.Contains(text, "${"):
		return nil, fmt.Errorf("%q: write a variable as $NAME, without braces", text)
	case !doublestar.ValidatePattern(text):
		return nil, fmt.Errorf("%q is not a valid glob", text)
	}
	p := &PathPattern{}
	for _, alternative := range alternatives {
		if len(alternative) > 1 && strings.HasSuffix(alternative, "/") {
			alternative += "**"
		}
		g, parts := &pathGlob{}, strings.Split(alternative, "/")
		if first := parts[0]; first == "" {
			g.anchor = "/"
		} else if first == "~" || first[0] == '$' || first[0] == '<' && strings.HasSuffix(first, ">") {
			g.anchor, parts = first, parts[1:]
		}
		if strings.HasPrefix(g.anchor, "<") && !slices.Contains(places, strings.Trim(g.anchor, "<>")) {
			return nil, fmt.Errorf("%s is not a place; the places are <%s>", g.anchor, strings.Join(places, ">, <"))
		}
		parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" || part == "." })
		n := slices.IndexFunc(parts, isGlob)
		if n < 0 {
			n = len(parts)
		}
		g.fixed, g.rest = strings.Join(parts[:n], "/"), parts[n:]
		p.globs = append(p.globs, g)
	}
	return p, nil
}

func isGlob(part string) bool { return strings.ContainsAny(part, `*?[\`) }

// anchorsOf returns the paths that a glob starts at.
func (e *Env) anchorsOf(g *pathGlob) []string {
	anchors := []string{g.anchor}
	switch {
	case g.anchor == "":
		anchors[0] = e.Project
	case g.anchor == "~" || g.anchor == "$HOME":
		anchors[0] = e.Home
	case g.anchor[0] == '$':
		if anchors = nil; e.Vars[g.anchor[1:]] != "" {
			anchors = strings.Split(e.Vars[g.anchor[1:]], ":")
		}
	case g.anchor[0] == '<':
		anchors = e.Places[g.anchor[1:len(g.anchor)-1]]
	}
	return anchors
}

// basesOf returns the folders or files at which a glob's fixed part ends, as named and after symlinks.
func (p *Resolver) basesOf(g *pathGlob) []string {
	bases, ok := p.bases[g]
	if ok {
		return bases
	}
	anchors := p.anchorsOf(g)
	for _, anchor := range anchors {
		if !path.IsAbs(anchor) {
			continue
		}
		named := path.Join(anchor, g.fixed)
		bases = append(bases, named)
		if resolved := p.Real(named); resolved != named {
			bases = append(bases, resolved, p.RealEntry(named))
		}
	}
	if len(anchors) > 0 {
		if p.bases == nil {
			p.bases = make(map[*pathGlob][]string, 48)
		}
		p.bases[g] = bases
	}
	return bases
}

// Match reports whether the action may touch a path that the pattern names and
// no exception does. That includes a recursive action on a folder that holds
// one, unless the pattern begins with **, which any folder could hold.
func (p *PathPattern) Match(a *Action, except []*PathPattern) bool {
	t := a.Target
	if t == nil {
		return false
	}
	for i, name := range t.names() {
		if slices.ContainsFunc(p.globs, func(g *pathGlob) bool { return g.reaches(a, name) }) &&
			!slices.ContainsFunc(except, func(e *PathPattern) bool { return e.names(t, t.Real) || i > 0 && e.names(t, name) }) {
			return true
		}
	}
	return false
}

// Covers reports whether the action's real target surely is one that the pattern names.
func (p *PathPattern) Covers(a *Action) bool {
	return a.Target != nil && !a.Traits.Has(Unresolved) && p.names(a.Target, a.Target.Real)
}

// names lists the real path, then the others by which the target may be known.
func (t *Target) names() []string {
	names := []string{t.Real}
	if t.Named != t.Real {
		names = append(names, t.Named)
	}
	// An unknown folder may be the project, or the home if a dot follows.
	if _, rest, ok := strings.Cut(t.Real[1:], "/"); ok && hole.StartsUnknown(t.Real[1:]) {
		if names = append(names, t.Resolver.Project+"/"+rest); rest[0] == '.' {
			names = append(names, t.Resolver.Home+"/"+rest)
		}
	}
	return names
}

// names reports whether the pattern names the path, taking it as plain text.
func (p *PathPattern) names(t *Target, name string) bool {
	if t.Filter != "" {
		name = path.Join(name, t.Filter)
	}
	for _, g := range p.globs {
		for _, base := range t.Resolver.basesOf(g) {
			if t.Resolver.Within(name, base) && matchParts(g.rest, components(name[len(base):]), t.Resolver.matchPart) {
				return true
			}
		}
	}
	return false
}

func (g *pathGlob) reaches(a *Action, name string) bool {
	t, p := a.Target, a.Target.Resolver
	for _, base := range p.basesOf(g) {
		if !t.Loose && !p.Within(name, base) && !p.Within(base, name) {
			continue
		}
		want, have := append(components(base), g.rest...), components(name)
		fixed := len(want) - len(g.rest)
		for i, part := range want[:fixed] {
			if isGlob(part) { // a folder's own name is never a glob
				want[i] = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(part)
			}
		}
		same := p.matchPart
		if t.Loose || t.Filter != "" {
			same = func(want, have string) bool { return p.matchPart(want, have) || a.mayBe(have, want, name, g.floats()) }
		}
		found := have
		if t.Filter != "" {
			found = append(slices.Clip(have), t.Filter)
		}
		if matchParts(want, found, same) {
			return true
		}
		if below, ok := leadsInto(want, have, same); ok && !g.floats() && a.holds(name, base, below) {
			return true
		}
	}
	return false
}

// floats reports whether the glob names files at any depth, like **/.env.
func (g *pathGlob) floats() bool { return g.fixed == "" && len(g.rest) > 1 && g.rest[0] == "**" }

// mayBe reports whether a component that is itself a glob, or holds a hole, could be the wanted one.
func (a *Action) mayBe(have, want, name string, floats bool) bool {
	glob := hole.Fill(have, "*")
	switch {
	case glob == have && !isGlob(have), strings.Contains(have, hole.Name), hole.StartsUnknown(name[1:]) && hole.StartsUnknown(have):
		return false
	case glob[0] == '*' && have == a.Target.Filter:
		return false // holds looks at the files that are really there
	case glob[0] == '*' && strings.HasSuffix(name, have) && (a.Kind != Read || glob != "*" || floats):
		return false // *.toml matched no file, so it is none of them
	}
	return (want[0] != '.' || glob[0] == '.') && MatchName(glob, want)
}

// leadsInto reports whether the pattern goes on below the folder, and returns its components from there.
func leadsInto(want, folder []string, same func(want, have string) bool) ([]string, bool) {
	for i, have := range folder {
		if i < len(want) && want[i] == "**" {
			return want[i:], true
		}
		if i >= len(want) || !same(want[i], have) {
			return nil, false
		}
	}
	return want[len(folder):], len(want) > len(folder)
}

// holds reports whether the action on a folder extends to what lies below it.
func (a *Action) holds(folder, base string, below []string) bool {
	t, p := a.Target, a.Target.Resolver
	switch {
	case a.Traits.Has(Guessed): // a folder such as ~/.aws stands for the files right in it
		return len(below) == 1 && !p.Within(p.Real(p.Project), t.Real) && !p.Within(p.Real(p.Home), t.Real)
	case t.Filter == "" && t.SkipsHidden && a.Kind == Read:
		return a.Traits.Has(Recursive) && !slices.ContainsFunc(below, func(part string) bool { return part[0] == '.' })
	case t.Filter == "":
		return a.Traits.Has(Recursive) && (!t.SkipsHidden || below[0][0] != '.')
	}
	for i, part := range below {
		// A name that the search spells out counts whether or not the file is there yet.
		if (i == len(below)-1 || a.Traits.Has(Recursive)) && strings.Trim(part, "*") != "" && t.Filter[0] != '*' &&
			(p.matchPart(part, t.Filter) || MatchName(t.Filter, part)) {
			return true
		}
		if a.Traits.Has(Recursive) && !isGlob(part) && MatchName(t.Filter, part) && p.Exists(base) {
			return true
		}
	}
	return p.finds(folder, below, t.Filter)
}

// finds looks for a file below dir that fits both the pattern and the filter.
// Once a call has listed too many folders, it says yes.
func (p *Resolver) finds(dir string, want []string, filter string) bool {
	if len(want) == 0 {
		return MatchName(filter, path.Base(dir)) && p.Exists(dir)
	}
	if !isGlob(want[0]) {
		return p.finds(path.Join(dir, want[0]), want[1:], filter)
	}
	if want[0] == "**" && p.finds(dir, want[1:], filter) {
		return true
	}
	const maxWalked = 20_000
	if p.walked > maxWalked {
		return true
	}
	if !p.lookup(dir).exists {
		return false
	}
	entries, _ := p.Files.ReadDir(dir)
	p.walked++
	for _, e := range entries {
		rest := want[1:]
		if want[0] == "**" && e.IsDir() {
			rest = want
		}
		if p.matchPart(want[0], e.Name()) && p.finds(path.Join(dir, e.Name()), rest, filter) {
			return true
		}
	}
	return false
}

func components(name string) []string {
	if name = strings.Trim(name, "/"); name == "" {
		return nil
	}
	return strings.Split(name, "/")
}

func (p *Resolver) matchPart(glob, name string) bool {
	if !isGlob(glob) {
		return p.same(glob, name)
	}
	if p.FoldCase {
		glob, name = strings.ToLower(glob), strings.ToLower(name)
	}
	return doublestar.MatchUnvalidated(glob, name)
}

// matchParts matches components, where ** stands for any number of them.
func matchParts(want, have []string, same func(want, have string) bool) bool {
	w, h, star, resume := 0, 0, -1, 0
	for h < len(have) {
		switch {
		case w < len(want) && want[w] == "**":
			star, resume = w, h
			w++
		case w < len(want) && same(want[w], have[h]):
			w, h = w+1, h+1
		case star >= 0:
			resume++
			w, h = star+1, resume
		default:
			return false
		}
	}
	for w < len(want) && want[w] == "**" {
		w++
	}
	return w == len(want)
}
