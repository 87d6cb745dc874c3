package policy

import (
	"cmp"
	"slices"

	"picket/internal/base/hint"
)

// AppaSettings are the user's choices about how any appa.toml is applied.
type AppaSettings struct {
	AcceptNarrowing     bool
	RequiresBeforeDelta bool
}

type appaKeys struct {
	Appa struct {
		AcceptNarrowing *bool   `toml:"accept_narrowing"`
		Requires        *string `toml:"requires"`
	} `toml:"appa"`
}

func (l *layer) applyAppa(p *Policy) error {
	settings := p.Appa
	settings.AcceptNarrowing = *cmp.Or(l.Appa.AcceptNarrowing, &settings.AcceptNarrowing)
	if when := l.Appa.Requires; when != nil {
		choices := []string{"after-delta", "before-delta"}
		if !slices.Contains(choices, *when) {
			return l.Errorf([]any{"appa", "requires"}, "unknown value %q", *when).
				With("%s", hint.Choose(*when, choices))
		}
		settings.RequiresBeforeDelta = *when == "before-delta"
	}
	if l.untrusted {
		l.ignore("[appa]", "appa")
	} else {
		p.Appa = settings
	}
	return nil
}
