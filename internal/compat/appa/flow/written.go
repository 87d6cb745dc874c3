package flow

import (
	"errors"
	"slices"
)

// Wanted is a requires table as a policy writes it.
type Wanted struct {
	Trust    *string         `toml:"trust" json:"trust"`
	Audience *wantedAudience `toml:"audience" json:"audience"`
	Effects  struct {
		Contains []string `toml:"contains" json:"contains"`
		Excludes []string `toml:"excludes" json:"excludes"`
	} `toml:"effects" json:"effects"`
	Attention []string `toml:"attention" json:"attention"`
}

type wantedAudience struct {
	Contains *[]string `toml:"contains" json:"contains"`
	Within   *[]string `toml:"within" json:"within"`
}

// Written is a label as a policy writes it.
type Written struct {
	Trust    *string   `toml:"trust" json:"trust"`
	Audience *[]string `toml:"audience" json:"audience"`
}

// Reader turns written labels and requirements into their values.
type Reader struct {
	Chain Chain
	// Audience reads the list under a key: audience, contains or within.
	Audience func(key string, entries []string) (Audience, error)
}

func (p *Policy) staticReader() Reader {
	return Reader{p.Chain, func(_ string, entries []string) (Audience, error) { return p.Directory.staticAudience(entries) }}
}

// Label reads a label; a missing part restricts nothing.
func (r Reader) Label(written Written) (label Label, err error) {
	if written.Trust != nil {
		if label.Trust, err = r.Chain.Rank(*written.Trust); err != nil {
			return label, err
		}
	}
	if written.Audience != nil {
		label.Audience, err = r.Audience("audience", *written.Audience)
	}
	return label, err
}

// Requires reads a requires table.
func (r Reader) Requires(wanted Wanted) (Requires, error) {
	requires := Requires{Prior: unique(wanted.Effects.Contains), Excludes: unique(wanted.Effects.Excludes), Attention: unique(wanted.Attention)}
	if slices.Contains(slices.Concat(requires.Prior, requires.Excludes, requires.Attention), "") {
		return requires, errors.New("an effect or mark needs a name")
	}
	if wanted.Trust != nil {
		rank, err := r.Chain.Rank(*wanted.Trust)
		if err != nil {
			return requires, err
		}
		requires.Trust = &rank
	}
	if wanted.Audience == nil {
		return requires, nil
	}
	if wanted.Audience.Contains != nil {
		recipients, err := r.Audience("contains", *wanted.Audience.Contains)
		if err != nil {
			return requires, err
		}
		requires.Contains = []Audience{recipients}
	}
	var err error
	if wanted.Audience.Within != nil {
		requires.Within, err = r.Audience("within", *wanted.Audience.Within)
	}
	return requires, err
}

// unique drops repeats and keeps the order.
func unique(names []string) []string {
	var kept []string
	seen := map[string]bool{}
	for _, name := range names {
		if !seen[name] {
			seen[name], kept = true, append(kept, name)
		}
	}
	return kept
}
