package pi

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"picket/internal/agent"
	"picket/internal/core/action"
	"picket/internal/core/call"
)

// pathStyle is how a version of Pi reads a file tool's path. All take ".." before
// any symlink, and know ~ and file://.
type pathStyle int

const (
	unknownStyle pathStyle = iota
	// normalising drops a leading @, and makes every typographic space a plain one.
	normalising
	// asWritten does neither, and tries other spellings only for a file that is missing.
	asWritten
)

// pathStyleOf knows the releases of Pi 1 from the oldest that is supported to the newest that was read.
func pathStyleOf(version string) pathStyle {
	rest, isFirst := strings.CutPrefix(version, "1.")
	minorText, _, _ := strings.Cut(rest, ".")
	minor, err := strconv.Atoi(minorText)
	isPreview := strings.ContainsAny(version, "-+")
	switch {
	case !isFirst, err != nil, isPreview:
		return unknownStyle
	case minor >= 4 && minor <= 10:
		return normalising
	case minor == 11:
		return asWritten
	}
	return unknownStyle
}

func (s pathStyle) resolve(tool, name string, origin call.Origin) call.Path {
	switch s {
	case normalising:
		return call.Path{resolveNormalised(tool, name, origin)}
	case asWritten:
		return call.Path{resolveAsWritten(tool, name, origin)}
	}
	return slices.Compact(call.Path{resolveAsWritten(tool, name, origin), resolveNormalised(tool, name, origin)})
}

func resolveNormalised(tool, name string, origin call.Origin) string {
	name = strings.TrimPrefix(strings.Map(plainSpace, name), "@")
	file := agent.Absolute(withoutScheme(name), origin)
	if tool != agent.Read {
		return file
	}
	return firstExisting(spellings(file), origin)
}

func resolveAsWritten(tool, name string, origin call.Origin) string {
	name = withoutScheme(name)
	if tool == agent.Write {
		return agent.Absolute(name, origin)
	}
	return firstExisting(append(spellings(name), spellings(strings.Map(plainSpace, name))...), origin)
}

func withoutScheme(name string) string {
	if strings.HasPrefix(name, "file://") {
		return action.FileURLPath(name)
	}
	return name
}

func plainSpace(r rune) rune {
	isTypographic := r >= '\u2000' && r <= '\u200A'
	if isTypographic || strings.ContainsRune("\u00A0\u202F\u205F\u3000", r) {
		return ' '
	}
	return r
}

// spellings lists a name, and then the forms that macOS gives to a screenshot's.
func spellings(name string) []string {
	screenshot := name
	for _, half := range []string{"AM.", "PM.", "am.", "pm.", "Am.", "Pm.", "aM.", "pM."} {
		screenshot = strings.ReplaceAll(screenshot, " "+half, "\u202F"+half)
	}
	decomposed := norm.NFD.String(name)
	curly := func(s string) string { return strings.ReplaceAll(s, "'", "\u2019") }
	return []string{name, screenshot, decomposed, curly(name), curly(decomposed)}
}

// firstExisting falls back on the first name.
func firstExisting(names []string, origin call.Origin) string {
	names = slices.Compact(names)
	if len(names) > 1 {
		for _, name := range names {
			if file := agent.Absolute(name, origin); origin.Exists(file) {
				return file
			}
		}
	}
	return agent.Absolute(names[0], origin)
}
