package flow

import (
	"errors"
	"slices"

	"picket/internal/core/label"
)

// Wanted is a requires table as a policy writes it.
type Wanted struct {
	Trust    *string               `toml:"trust" json:"trust"`
	Audience *label.WantedAudience `toml:"audience" json:"audience"`
	Effects  struct {
		Contains []string `toml:"contains" json:"contains"`
		Excludes []string `toml:"excludes" json:"excludes"`
	} `toml:"effects" json:"effects"`
	Attention []string `toml:"attention" json:"attention"`
}

func (p *Policy) staticReader() label.Reader {
	audience := func(_ string, entries []string) (label.Audience, error) {
		return p.Directory.staticAudience(entries)
	}
	return label.Reader{Chain: p.Chain, Audience: audience}
}

// ReadRequires reads a requires table.
func ReadRequires(r label.Reader, wanted Wanted) (Requires, error) {
	requires := Requires{
		Prior:     unique(wanted.Effects.Contains),
		Excludes:  unique(wanted.Effects.Excludes),
		Attention: unique(wanted.Attention),
	}
	if slices.Contains(slices.Concat(requires.Prior, requires.Excludes, requires.Attention), "") {
		return requires, errors.New("an effect or mark needs a name")
	}
	var err error
	requires.Requires, err = r.Requires(wanted.Trust, wanted.Audience)
	return requires, err
}

// unique drops repeats and keeps the order.
func unique(names []string) []string {
	var kept []string
	seen := map[string]bool{}
	for _, name := range names {
		if !seen[name] {
			seen[name] = true
			kept = append(kept, name)
		}
	}
	return kept
}
