package action

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// MatchName matches one path component against a shell glob.
func MatchName(glob, name string) bool {
	before, class, opens := strings.Cut(glob, "[[:")
	if opens { // doublestar has no named classes
		if _, after, ok := strings.Cut(":"+class, ":]]"); ok {
			return MatchName(before+"?"+after, name)
		}
	}
	if strings.Contains(glob, "{") { // by now a brace is a plain character
		glob = strings.NewReplacer(`\{`, "?", `\}`, "?", "{", "?", "}", "?").Replace(glob)
	}
	return doublestar.MatchUnvalidated(glob, name)
}

// ExpandBraces expands {a,b} in a pattern. It fails past a few hundred results.
func ExpandBraces(pattern string) ([]string, bool) {
	const maxAlternatives = 512
	var done []string
	for todo := []string{pattern}; len(todo) > 0; todo = todo[1:] {
		if len(done)+len(todo) > maxAlternatives || len(pattern) > MaxPath {
			return nil, false
		}
		s := todo[0]
		end := strings.IndexByte(s, '}')
		start := strings.LastIndexByte(s[:max(end, 0)], '{')
		if start < 0 || strings.HasSuffix(s[:start], `\`) {
			done = append(done, s)
			continue
		}
		for choice := range strings.SplitSeq(s[start+1:end], ",") {
			todo = append(todo, s[:start]+choice+s[end+1:])
		}
	}
	return done, true
}

func isGlob(part string) bool { return strings.ContainsAny(part, `*?[\`) }

func components(name string) []string { return appendComponents(nil, name) }

func appendComponents(parts []string, name string) []string {
	name = strings.Trim(name, "/")
	parts = slices.Grow(parts, strings.Count(name, "/")+1)
	for name != "" {
		var part string
		part, name, _ = strings.Cut(name, "/")
		parts = append(parts, part)
	}
	return parts
}

// escapeGlobs turns each component into a glob that matches only itself.
func escapeGlobs(parts []string) {
	for i, part := range parts {
		if isGlob(part) {
			parts[i] = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(part)
		}
	}
}

func (r *Resolver) matchPart(glob, name string) bool {
	if !isGlob(glob) {
		return r.same(glob, name)
	}
	if r.FoldCase {
		return doublestar.MatchUnvalidated(strings.ToLower(glob), strings.ToLower(name))
	}
	return doublestar.MatchUnvalidated(glob, name)
}

// matchParts matches components, where ** stands for any number of them.
func matchParts(want, have []string, same func(want, have string) bool) bool {
	var w, h int
	star := -1  // the index in want of the last **
	resume := 0 // the index in have up to which that ** has taken components
	for h < len(have) {
		switch {
		case w < len(want) && want[w] == "**":
			star = w
			resume = h
			w++
		case w < len(want) && same(want[w], have[h]):
			w++
			h++
		case star >= 0:
			resume++
			w = star + 1
			h = resume
		default:
			return false
		}
	}
	for w < len(want) && want[w] == "**" {
		w++
	}
	return w == len(want)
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
