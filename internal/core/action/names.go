package action

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// MatchName matches one path component against a shell glob.
func MatchName(glob, name string) bool {
	if start := strings.Index(glob, "[[:"); start >= 0 { // doublestar has no named classes
		if length := strings.Index(glob[start:], ":]]"); length >= 0 {
			return MatchName(glob[:start]+"?"+glob[start+length+3:], name)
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
		if start < 0 || start > 0 && s[start-1] == '\\' {
			done = append(done, s)
			continue
		}
		for choice := range strings.SplitSeq(s[start+1:end], ",") {
			todo = append(todo, s[:start]+choice+s[end+1:])
		}
	}
	return done, true
}
