package admit

import (
	"slices"
	"strings"

	"picket/internal/base/disk"
	"picket/internal/base/strictjson"
	"picket/internal/core/call"
	"picket/internal/core/scan"
)

// escapedPlaceholder returns an issued placeholder that a call holds in another
// form than the plain one. Its value is never put back, since nobody can tell how
// that would have to be escaped.
func (r restorer) escapedPlaceholder(c Proposal) string {
	var candidates []string
	plain := map[string]bool{}
	strictjson.MapStrings(c.Input, func(_, text string) string {
		candidates = append(candidates, r.scanner.EscapedPlaceholders(text)...)
		for _, p := range r.scanner.Placeholders(text) {
			plain[p.Text] = true
		}
		return text
	})
	// A program's words are as the shell will pass them, with its variables filled in.
	for _, a := range c.Actions {
		words := strings.Join(a.Argv, " ")
		candidates = append(candidates, r.scanner.EscapedPlaceholders(words)...)
		for _, p := range r.scanner.Placeholders(words) {
			if !plain[p.Text] {
				candidates = append(candidates, p.Text)
			}
		}
	}
	slices.Sort(candidates)
	candidates = slices.Compact(candidates)
	candidates = slices.DeleteFunc(candidates, func(placeholder string) bool { return !r.issued(placeholder) })
	if len(candidates) == 0 {
		return ""
	}
	harmless := r.lookAlikes(c.Op)
	for _, placeholder := range candidates {
		if !slices.Contains(harmless, placeholder) {
			return placeholder
		}
	}
	return ""
}

// lookAlikes returns the escaped placeholders that the target of an edit or a
// write has already, unless it holds a value that they could overwrite.
func (r restorer) lookAlikes(op call.Op) []string {
	path := targetOf(op)
	if path == "" {
		return nil
	}
	target, err := disk.ReadRegular(path, strictjson.MaxSize)
	if err != nil {
		return nil
	}
	findings, err := r.scanner.Scan(target)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(r.scanner.EscapedPlaceholders(target), func(placeholder string) bool {
		isItsValue := func(f scan.Finding) bool { return scan.SameValue(f.Placeholder, placeholder) }
		return slices.ContainsFunc(findings, isItsValue)
	})
}
