package shell

import (
	"strings"

	"golang.org/x/text/unicode/norm"

	"picket/internal/core/action"
	"picket/internal/core/program"
)

// readFallback returns the spelling that Pi's read tool settles on when the
// file does not exist as typed.
func (a *analyzer) readFallback(name string) string {
	if a.Exists(name) {
		return name
	}
	screenshot := name
	for _, half := range []string{"AM.", "PM.", "am.", "pm.", "Am.", "Pm.", "aM.", "pM."} {
		screenshot = strings.ReplaceAll(screenshot, " "+half, "\u202F"+half)
	}
	decomposed := norm.NFD.String(name)
	curly := func(s string) string { return strings.ReplaceAll(s, "'", "\u2019") }
	for _, variant := range []string{screenshot, decomposed, curly(name), curly(decomposed)} {
		if variant != name && a.Exists(variant) {
			return variant
		}
	}
	return name
}

func (a *analyzer) toolFile(kind action.Kind, name string, traits action.Traits, filter string) {
	a.addTarget(kind, &action.Target{Named: name, Real: a.Real(name), Filter: filter}, traits, program.Span{})
}
