package label

// Written is a label as a policy writes it.
type Written struct {
	Trust    *string   `toml:"trust" json:"trust"`
	Audience *[]string `toml:"audience" json:"audience"`
}

// WantedAudience is the audience key of a requires table as a policy writes it.
type WantedAudience struct {
	Contains *[]string `toml:"contains" json:"contains"`
	Within   *[]string `toml:"within" json:"within"`
}

// Reader turns written labels and requirements into their values.
type Reader struct {
	Chain Chain
	// Audience reads the list under a key: audience, contains or within.
	Audience func(key string, entries []string) (Audience, error)
}

// Label reads a label; a missing part restricts nothing.
func (r Reader) Label(written Written) (l Label, err error) {
	if written.Trust != nil {
		l.Trust, err = r.Chain.Rank(*written.Trust)
		if err != nil {
			return l, err
		}
	}
	if written.Audience != nil {
		l.Audience, err = r.Audience("audience", *written.Audience)
	}
	return l, err
}

// Requires reads the trust and audience keys of a requires table. Either may be nil.
func (r Reader) Requires(trust *string, audience *WantedAudience) (requires Requires, err error) {
	if trust != nil {
		rank, err := r.Chain.Rank(*trust)
		if err != nil {
			return requires, err
		}
		requires.Trust = &rank
	}
	if audience == nil {
		return requires, nil
	}
	if audience.Contains != nil {
		recipients, err := r.Audience("contains", *audience.Contains)
		if err != nil {
			return requires, err
		}
		requires.Contains = []Audience{recipients}
	}
	if audience.Within != nil {
		requires.Within, err = r.Audience("within", *audience.Within)
	}
	return requires, err
}
