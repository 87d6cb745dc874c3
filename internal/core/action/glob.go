package action

import (
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// glob appends the files that a field matches or, like the shell, the field itself.
func (e *expansion) glob(words []word, f field, span Span) []word {
	w := word{text: string(f.text), span: span, globbed: f.globs}
	if !f.globs || len(f.text) > maxPath || strings.Contains(w.text, anyDepth) {
		return append(words, w)
	}
	pattern := string(f.pattern)
	trimmed := strings.TrimRight(pattern, "/")
	if last := trimmed[strings.LastIndexByte(trimmed, '/')+1:]; last != "" && strings.Trim(last, "*") == "" {
		if w.everyIn = strings.TrimRight(strings.TrimRight(w.text, "/"), "*"); w.everyIn == "" {
			w.everyIn = "."
		}
	}
	if root, _, deep := strings.Cut("./"+w.text, "/**/"); deep && e.value(e.state, "-globstar") != "" {
		w.text = root[min(2, len(root)):] + "/" + anyDepth + w.text[strings.LastIndexByte(w.text, '/'):]
		if root == "." {
			w.text = "." + w.text
		}
		return append(words, w)
	}
	if hasHole(pattern) || e.remote {
		return append(words, w)
	}
	matches := e.matches(pattern)
	if len(matches) == 0 {
		return append(words, w)
	}
	for _, match := range matches {
		if w.text = match; w.everyIn != "" {
			trimmed := strings.TrimRight(match, "/")
			w.everyIn = trimmed[:strings.LastIndexByte(trimmed, '/')+1] + "."
		}
		words = append(words, w)
	}
	return words
}

func (e *expansion) matches(pattern string) []string {
	hidden := e.value(e.state, "-dotglob") != ""
	found := []string{""}
	parts := strings.Split(pattern, "/")
	for i, part := range parts {
		slash := "/"
		if i == len(parts)-1 {
			slash = ""
		}
		var next []string
		for _, dir := range found {
			if e.spend(stepWork); e.spent() {
				return nil
			}
			if !strings.ContainsAny(part, "*?[") {
				if name := dir + unescape(part, "") + slash; slash != "" || e.exists(absolute(e.state.cwd, name)) {
					next = append(next, name)
				}
				continue
			}
			entries, _ := e.Files.ReadDir(e.real(absolute(e.state.cwd, dir)))
			e.spend(4*stepWork + len(entries)*(stepWork+len(part)))
			for _, entry := range entries {
				name := entry.Name()
				if (name[0] != '.' || part[0] == '.' || hidden) && (slash == "" || !entry.Type().IsRegular()) && matchName(part, name) {
					next = append(next, dir+name+slash)
				}
			}
			if len(next) > maxFields {
				e.limit(fmt.Sprintf("a glob expands past the limit of %d words", maxFields))
				return nil
			}
		}
		found = next
	}
	return found
}

// matchName matches one path component against a shell glob.
func matchName(glob, name string) bool {
	if start := strings.Index(glob, "[[:"); start >= 0 { // doublestar has no named classes
		if length := strings.Index(glob[start:], ":]]"); length >= 0 {
			return matchName(glob[:start]+"?"+glob[start+length+3:], name)
		}
	}
	if strings.Contains(glob, "{") { // by now a brace is a plain character
		glob = strings.NewReplacer(`\{`, "?", `\}`, "?", "{", "?", "}", "?").Replace(glob)
	}
	return doublestar.MatchUnvalidated(glob, name)
}

// expandBraces expands {a,b} in a pattern. It fails past a few hundred results.
func expandBraces(pattern string) ([]string, bool) {
	const maxAlternatives = 512
	var done []string
	for todo := []string{pattern}; len(todo) > 0; todo = todo[1:] {
		if len(done)+len(todo) > maxAlternatives || len(pattern) > maxPath {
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
