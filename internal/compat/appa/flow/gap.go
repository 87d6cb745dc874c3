package flow

import (
	"fmt"
	"maps"
	"slices"

	"picket/internal/base/sorted"
	"picket/internal/core/label"
)

// Requires is what must hold for a call to run. The zero value always holds.
type Requires struct {
	label.Requires
	Prior     []string `json:"prior,omitempty"`
	Excludes  []string `json:"excludes,omitempty"`
	Attention []string `json:"attention,omitempty"`
}

const (
	gapPrior     label.GapKind = "prior"
	gapExcludes  label.GapKind = "excludes"
	gapAttention label.GapKind = "attention"
)

// gap is one requirement that does not hold.
type gap struct {
	Kind     label.GapKind  `json:"kind"`
	Rank     label.Rank     `json:"rank,omitzero"`
	Audience label.Audience `json:"audience,omitempty"`
	Name     string         `json:"name,omitempty"` // of an effect or a mark
}

func (g gap) equal(other gap) bool {
	sameSubject := g.Rank == other.Rank && g.Name == other.Name && g.Audience.Equal(other.Audience)
	return g.Kind == other.Kind && sameSubject
}

func (g gap) explain(chain label.Chain, current label.Label) string {
	switch g.Kind {
	case gapPrior:
		return fmt.Sprintf("requires a prior %s effect", g.Name)
	case gapExcludes:
		return fmt.Sprintf("forbidden after a %s effect", g.Name)
	case gapAttention:
		return "requires attention: " + g.Name
	}
	return label.Gap{Kind: g.Kind, Rank: g.Rank, Audience: g.Audience}.Explain(chain, current)
}

// labelGaps is [label.Requires.Gaps] in the form that offers store.
func (r Requires) labelGaps(current label.Label, readers label.Audience, includes label.Includes) ([]gap, error) {
	found, err := r.Gaps(current, readers, includes)
	var gaps []gap
	for _, g := range found {
		gaps = append(gaps, gap{Kind: g.Kind, Rank: g.Rank, Audience: g.Audience})
	}
	return gaps, err
}

func (r Requires) historyGaps(family *Family) []gap {
	var gaps []gap
	for _, effect := range r.Prior {
		if !sorted.Has(family.Effects, effect) {
			gaps = append(gaps, gap{Kind: gapPrior, Name: effect})
		}
	}
	for _, effect := range r.Excludes {
		if sorted.Has(family.Effects, effect) || sorted.Has(family.reserved(), effect) {
			gaps = append(gaps, gap{Kind: gapExcludes, Name: effect})
		}
	}
	for _, mark := range r.Attention {
		gaps = append(gaps, gap{Kind: gapAttention, Name: mark})
	}
	return gaps
}

func explain(gaps []gap, chain label.Chain, label label.Label) []string {
	lines := make([]string, len(gaps))
	for i, gap := range gaps {
		lines[i] = gap.explain(chain, label)
	}
	return lines
}

// RuledOut names the rules whose fixed requirements the starting label meets
// and this one does not.
func (p *Policy) RuledOut(label label.Label) []string {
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
