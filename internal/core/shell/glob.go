package shell

import (
	"cmp"
	"fmt"
	"path"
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
	if endsInStar(pattern) {
		folder := strings.TrimRight(strings.TrimRight(w.Text, "/"), "*")
		w.EveryIn = cmp.Or(folder, ".")
	}
	if strings.Contains("/"+w.Text, "/**/") && e.value(e.state, varGlobstar) != "" {
		w.Text = globstarSearch(w.Text)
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
		w.Text = match
		if w.EveryIn != "" {
			folder, _ := path.Split(strings.TrimRight(match, "/"))
			w.EveryIn = folder + "."
		}
		words = append(words, w)
	}
	return words
}

// endsInStar reports whether a pattern's last component takes in every name.
func endsInStar(pattern string) bool {
	last := afterLast(strings.TrimRight(pattern, "/"), '/')
	return last != "" && strings.Trim(last, "*") == ""
}

// globstarSearch writes ROOT/**/NAME as find's result is written.
func globstarSearch(glob string) string {
	root := "."
	if !strings.HasPrefix(glob, "**/") {
		root, _, _ = strings.Cut(glob, "/**/")
	}
	return root + "/" + hole.Depth + "/" + afterLast(glob, '/')
}

// matches expands a pattern on the disk, one component at a time.
func (e *expansion) matches(pattern string) []string {
	dotglob := e.value(e.state, varDotglob) != ""
	found := []string{""}
	parts := strings.Split(pattern, "/")
	for i, part := range parts {
		isLast := i == len(parts)-1
		var next []string
		for _, dir := range found {
			e.spend(stepWork)
			if e.spent() {
				return nil
			}
			if !strings.ContainsAny(part, "*?[") {
				next = e.appendLiteral(next, dir+unescape(part, ""), isLast)
				continue
			}
			next = e.appendMatches(next, dir, part, isLast, dotglob)
			if len(next) > maxFields {
				e.limit(fmt.Sprintf("a glob expands past the limit of %d words", maxFields))
				return nil
			}
		}
		found = next
	}
	return found
}

func (e *expansion) appendLiteral(found []string, name string, isLast bool) []string {
	switch {
	case !isLast:
		return append(found, name+"/")
	case e.Exists(absolute(e.state.cwd, name)):
		return append(found, name)
	}
	return found
}

// appendMatches appends the entries of dir that match. Those that a further component follows end in a slash.
func (e *expansion) appendMatches(found []string, dir, glob string, isLast, dotglob bool) []string {
	entries, _ := e.Files.ReadDir(e.Real(absolute(e.state.cwd, dir)))
	e.spend(4*stepWork + len(entries)*(stepWork+len(glob)))
	for _, entry := range entries {
		name := entry.Name()
		isVisible := name[0] != '.' || glob[0] == '.' || dotglob
		switch {
		case !isVisible || !action.MatchName(glob, name):
		case isLast:
			found = append(found, dir+name)
		case !entry.Type().IsRegular():
			found = append(found, dir+name+"/")
		}
	}
	return found
}

// nameFilters turns the globs that limit a search into filters on file names.
// One empty filter means that the search is not limited.
func nameFilters(globs []string) []string {
	var filters []string
	for _, glob := range globs {
		if glob == "" || glob[0] == '!' {
			continue
		}
		alternatives, ok := action.ExpandBraces(glob)
		if !ok || hole.IsUnknown(glob) {
			return []string{""}
		}
		for _, alternative := range alternatives {
			name := path.Base(alternative)
			if strings.Trim(name, "*") == "" {
				return []string{""}
			}
			filters = append(filters, name)
		}
	}
	if filters == nil {
		return []string{""}
	}
	return filters
}
