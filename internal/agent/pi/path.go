package pi

import (
	"path"
	"strings"

	"golang.org/x/text/unicode/norm"

	"picket/internal/core/action"
	"picket/internal/core/call"
)

// ToolPath resolves the path argument of a file tool as Pi does: by its text,
// so that ".." is taken before any symlink.
func ToolPath(name string, origin call.Origin) string {
	name = strings.Map(plainSpace, name)
	name = strings.TrimPrefix(name, "@")
	switch {
	case name == "~" || strings.HasPrefix(name, "~/"):
		return path.Join(origin.Home, name[1:])
	case strings.HasPrefix(name, "file://"):
		return path.Clean(action.FileURLPath(name))
	case path.IsAbs(name):
		return path.Clean(name)
	}
	return path.Join(origin.Cwd, name)
}

func plainSpace(r rune) rune {
	isTypographic := r >= '\u2000' && r <= '\u200A'
	if isTypographic || strings.ContainsRune("\u00A0\u202F\u205F\u3000", r) {
		return ' '
	}
	return r
}

// readFallback returns the spelling that Pi's read tool settles on when the
// file does not exist as typed.
func readFallback(name string, exists func(string) bool) string {
	if exists(name) {
		return name
	}
	screenshot := name
	for _, half := range []string{"AM.", "PM.", "am.", "pm.", "Am.", "Pm.", "aM.", "pM."} {
		screenshot = strings.ReplaceAll(screenshot, " "+half, "\u202F"+half)
	}
	decomposed := norm.NFD.String(name)
	curly := func(s string) string { return strings.ReplaceAll(s, "'", "\u2019") }
	for _, variant := range []string{screenshot, decomposed, curly(name), curly(decomposed)} {
		if variant != name && exists(variant) {
			return variant
		}
	}
	return name
}
