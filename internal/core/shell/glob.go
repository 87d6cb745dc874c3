package shell

import (
	"fmt"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// glob appends the files that a field matches or, like the shell, the field itself.
func (e *expansion) glob(words []word, f field, span program.Span) []word {
	w := word{Text: string(f.text), Span: span, Globbed: f.globs}
	if !f.globs || len(f.text) > action.MaxPath || strings.Contains(w.Text, hole.Depth) {
		return append(words, w)
	}
	pattern := string(f.pattern)
	trimmed := strings.TrimRight(pattern, "/")
	if last := trimmed[strings.LastIndexByte(trimmed, '/')+1:]; last != "" && strings.Trim(last, "*") == "" {
		if w.EveryIn = strings.TrimRight(strings.TrimRight(w.Text, "/"), "*"); w.EveryIn == "" {
			w.EveryIn = "."
		}
	}
	if root, _, deep := strings.Cut("./"+w.Text, "/**/"); deep && e.value(e.state, "-globstar") != "" {
		w.Text = root[min(2, len(root)):] + "/" + hole.Depth + w.Text[strings.LastIndexByte(w.Text, '/'):]
		if root == "." {
			w.Text = "." + w.Text
		}
		return append(words, w)
	}
	if hole.In(pattern) || e.remote {
		return append(words, w)
	}
	matches := e.matches(pattern)
	if len(matches) == 0 {
		return append(words, w)
	}
	for _, match := range matches {
		if w.Text = match; w.EveryIn != "" {
			trimmed := strings.TrimRight(match, "/")
			w.EveryIn = trimmed[:strings.LastIndexByte(trimmed, '/')+1] + "."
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
				if name := dir + unescape(part, "") + slash; slash != "" || e.Exists(absolute(e.state.cwd, name)) {
					next = append(next, name)
				}
				continue
			}
			entries, _ := e.Files.ReadDir(e.Real(absolute(e.state.cwd, dir)))
			e.spend(4*stepWork + len(entries)*(stepWork+len(part)))
			for _, entry := range entries {
				name := entry.Name()
				if (name[0] != '.' || part[0] == '.' || hidden) && (slash == "" || !entry.Type().IsRegular()) && action.MatchName(part, name) {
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
