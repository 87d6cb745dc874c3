package flow

import (
	"fmt"
	"maps"
	"slices"
)

// Requires is what must hold for a call to run. The zero value always holds.
type Requires struct {
	Trust *Rank `json:"trust,omitzero"`
	// Contains has one list, or two when an annotator adds to a rule's own.
	Contains  []Audience `json:"contains,omitempty"`
	Within    Audience   `json:"within,omitempty"`
	Prior     []string   `json:"prior,omitempty"`
	Excludes  []string   `json:"excludes,omitempty"`
	Attention []string   `json:"attention,omitempty"`
}

type gapKind string

const (
	gapTrust     gapKind = "trust"
	gapContains  gapKind = "contains"
	gapWithin    gapKind = "within"
	gapPrior     gapKind = "prior"
	gapExcludes  gapKind = "excludes"
	gapAttention gapKind = "attention"
)

// gap is one requirement that does not hold.
type gap struct {
	Kind     gapKind  `json:"kind"`
	Rank     Rank     `json:"rank,omitzero"`
	Audience Audience `json:"audience,omitempty"`
	Name     string   `json:"name,omitempty"` // of an effect or a mark
}

func (g gap) equal(other gap) bool {
	return g.Kind == other.Kind && g.Rank == other.Rank && g.Name == other.Name && g.Audience.equal(other.Audience)
}

func (g gap) explain(chain Chain, label Label) string {
	switch g.Kind {
	case gapTrust:
		return fmt.Sprintf("trust is %s, below the required floor %s", chain.Name(label.Trust), chain.Name(g.Rank))
	case gapContains:
		if len(g.Audience) == 0 {
			return "the readers are not the public audience"
		}
		return fmt.Sprintf("the readers do not include %d required recipient(s)", len(g.Audience.Entries()))
	case gapWithin:
		return "the committed readers exceed the cap of " + g.Audience.count()
	case gapPrior:
		return fmt.Sprintf("requires a prior %s effect", g.Name)
	case gapExcludes:
		return fmt.Sprintf("forbidden after a %s effect", g.Name)
	}
	return "requires attention: " + g.Name
}

// labelGaps finds the requirements that label fails. Contains is judged on
// readers, which is the label's audience unless a sanitizer rewrote the call.
func (r Requires) labelGaps(label Label, readers Audience, includes func(outer, inner Audience) (bool, error)) ([]gap, error) {
	var gaps []gap
	if r.Trust != nil && label.Trust.Below(*r.Trust) {
		gaps = append(gaps, gap{Kind: gapTrust, Rank: *r.Trust})
	}
	for _, recipients := range r.Contains {
		if met, err := includes(readers, recipients); err != nil {
			return nil, err
		} else if !met {
			gaps = append(gaps, gap{Kind: gapContains, Audience: recipients})
		}
	}
	if met, err := includes(r.Within, label.Audience); err != nil {
		return nil, err
	} else if !met {
		gaps = append(gaps, gap{Kind: gapWithin, Audience: r.Within})
	}
	return gaps, nil
}

func (r Requires) historyGaps(family *Family) []gap {
	var gaps []gap
	for _, effect := range r.Prior {
		if !has(family.Effects, effect) {
			gaps = append(gaps, gap{Kind: gapPrior, Name: effect})
		}
	}
	for _, effect := range r.Excludes {
		if has(family.Effects, effect) || has(family.reserved(), effect) {
			gaps = append(gaps, gap{Kind: gapExcludes, Name: effect})
		}
	}
	for _, mark := range r.Attention {
		gaps = append(gaps, gap{Kind: gapAttention, Name: mark})
	}
	return gaps
}

// Unmet explains each trust or audience requirement that label cannot be shown
// to meet without asking an audience source.
func (r Requires) Unmet(chain Chain, label Label) []string {
	var directory Directory
	gaps, _ := r.labelGaps(label, label.Audience, func(outer, inner Audience) (bool, error) {
		return directory.provablyWithin(inner, outer), nil
	})
	return explain(gaps, chain, label)
}

func explain(gaps []gap, chain Chain, label Label) []string {
	lines := make([]string, len(gaps))
	for i, gap := range gaps {
		lines[i] = gap.explain(chain, label)
	}
	return lines
}

// RuledOut names the rules whose fixed requirements the starting label meets
// and this one does not.
func (p *Policy) RuledOut(label Label) []string {
	var names []string
	for _, tool := range slices.Sorted(maps.Keys(p.Rules)) {
		for _, rule := range p.Rules[tool] {
			requires := rule.Contract.Requires
			if len(requires.Unmet(p.Chain, label)) > len(requires.Unmet(p.Chain, p.Start)) {
				names = append(names, hostName(rule.Name))
			}
		}
	}
	return names
}
