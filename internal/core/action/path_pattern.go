package action

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"unique"

	"github.com/bmatcuk/doublestar/v4"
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

	start  unique.Handle[[2]string] // anchor and fixed, which many globs share
	inHome atomic.Pointer[homeBases]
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
		g := parsePathGlob(alternative)
		if strings.HasPrefix(g.anchor, "<") && !slices.Contains(places, strings.Trim(g.anchor, "<>")) {
			return nil, fmt.Errorf("%s is not a place; the places are <%s>", g.anchor, strings.Join(places, ">, <"))
		}
		p.globs = append(p.globs, g)
	}
	return p, nil
}

func parsePathGlob(text string) *pathGlob {
	if len(text) > 1 && strings.HasSuffix(text, "/") {
		text += "**"
	}
	g := &pathGlob{}
	parts := strings.Split(text, "/")
	first := parts[0]
	isPlace := strings.HasPrefix(first, "<") && strings.HasSuffix(first, ">")
	switch {
	case first == "":
		g.anchor = "/"
	case first == "~" || first[0] == '$' || isPlace:
		g.anchor = first
		parts = parts[1:]
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" || part == "." })
	firstGlob := slices.IndexFunc(parts, isGlob)
	if firstGlob < 0 {
		firstGlob = len(parts)
	}
	g.fixed = strings.Join(parts[:firstGlob], "/")
	g.rest = parts[firstGlob:]
	g.start = unique.Make([2]string{g.anchor, g.fixed})
	return g
}

// floats reports whether the glob names files at any depth, like **/.env.
func (g *pathGlob) floats() bool { return g.fixed == "" && len(g.rest) > 1 && g.rest[0] == "**" }

// anchorsOf returns the paths that a glob starts at.
func (e *Env) anchorsOf(g *pathGlob) []string {
	switch {
	case g.anchor == "" && slices.Contains(strings.Split(g.fixed, "/"), ".."):
		return []string{e.Project} // a command can put a worktree in a cache, and so choose what lies around it
	case g.anchor == "":
		return append([]string{e.Project}, e.Trees...)
	case g.anchor == "~" || g.anchor == "$HOME":
		return []string{e.Home}
	case g.anchor[0] == '<':
		return e.Places[g.anchor[1:len(g.anchor)-1]]
	case g.anchor[0] != '$':
		return []string{g.anchor}
	}
	return e.pathsIn(e.Vars[g.anchor[1:]])
}

// pathsIn returns what a variable's value names. A program takes a relative path
// from its own working folder, which is the session's or else, most often, the project's.
func (e *Env) pathsIn(value string) (paths []string) {
	for entry := range strings.SplitSeq(value, ":") {
		switch {
		case entry == "":
		case path.IsAbs(entry):
			paths = append(paths, entry)
		case strings.HasPrefix(entry, "~/"): // many programs expand what the shell has not
			paths = append(paths, path.Join(e.Home, entry[1:]))
		case e.Cwd == e.Project:
			paths = append(paths, path.Join(e.Cwd, entry))
		default:
			paths = append(paths, path.Join(e.Cwd, entry), path.Join(e.Project, entry))
		}
	}
	return paths
}

// basesOf returns the folders or files at which a glob's fixed part ends, as named and after symlinks.
func (r *Resolver) basesOf(g *pathGlob) []string {
	if r.isAbsentFromHome(g) {
		return r.absentBases(g)
	}
	bases, ok := r.bases[g.start]
	if ok {
		return bases
	}
	anchors := r.anchorsOf(g)
	if len(anchors) == 0 {
		return nil
	}
	for _, anchor := range anchors {
		if !path.IsAbs(anchor) {
			continue
		}
		named := path.Join(anchor, g.fixed)
		resolved := r.Real(named)
		bases = append(bases, named)
		if resolved != named {
			bases = append(bases, resolved, r.RealEntry(named))
		}
	}
	if r.bases == nil {
		r.bases = make(map[unique.Handle[[2]string]][]string, 48)
	}
	r.bases[g.start] = bases
	return bases
}
