package label

import "fmt"

// Requires is what a label must meet for a call to run. The zero value always holds.
type Requires struct {
	Trust *Rank `json:"trust,omitzero"`
	// Contains has one list, or two when an annotator adds to a rule's own.
	Contains []Audience `json:"contains,omitempty"`
	Within   Audience   `json:"within,omitempty"`
}

// GapKind names a sort of requirement.
type GapKind string

// The requirements on a label.
const (
	GapTrust    GapKind = "trust"
	GapContains GapKind = "contains"
	GapWithin   GapKind = "within"
)

// Gap is one requirement that a label does not meet.
type Gap struct {
	Kind     GapKind
	Rank     Rank     // the floor, for [GapTrust]
	Audience Audience // the recipients or the cap, for the others
}

// Explain words the gap for the model.
func (g Gap) Explain(chain Chain, l Label) string {
	switch {
	case g.Kind == GapTrust:
		return fmt.Sprintf("trust is %s, below the required floor %s", chain.Name(l.Trust), chain.Name(g.Rank))
	case g.Kind == GapWithin:
		return "the committed readers exceed the cap of " + g.Audience.Counts()
	case len(g.Audience) == 0:
		return "the readers are not the public audience"
	}
	return fmt.Sprintf("the readers do not include %d required recipient(s)", len(g.Audience.Entries()))
}

// Includes reports whether every reader of inner is one of outer.
type Includes func(outer, inner Audience) (bool, error)

// Gaps finds the requirements that l fails. Contains is judged on readers,
// which is the label's audience unless a sanitizer rewrote the call.
func (r Requires) Gaps(l Label, readers Audience, includes Includes) ([]Gap, error) {
	var gaps []Gap
	if r.Trust != nil && l.Trust.Below(*r.Trust) {
		gaps = append(gaps, Gap{Kind: GapTrust, Rank: *r.Trust})
	}
	for _, recipients := range r.Contains {
		met, err := includes(readers, recipients)
		if err != nil {
			return nil, err
		}
		if !met {
			gaps = append(gaps, Gap{Kind: GapContains, Audience: recipients})
		}
	}
	met, err := includes(r.Within, l.Audience)
	if err != nil {
		return nil, err
	}
	if !met {
		gaps = append(gaps, Gap{Kind: GapWithin, Audience: r.Within})
	}
	return gaps, nil
}

// GapsByName finds the requirements that l cannot be shown to meet without knowing the members of a group.
func (r Requires) GapsByName(l Label) []Gap {
	byName := func(outer, inner Audience) (bool, error) { return inner.Within(outer, Clause.Inside), nil }
	gaps, _ := r.Gaps(l, l.Audience, byName) // byName cannot fail
	return gaps
}

// Unmet explains each of those in OpenAPPA's words.
func (r Requires) Unmet(chain Chain, l Label) []string {
	gaps := r.GapsByName(l)
	lines := make([]string, len(gaps))
	for i, gap := range gaps {
		lines[i] = gap.Explain(chain, l)
	}
	return lines
}
