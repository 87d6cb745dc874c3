// Package label sums up what a session has read, and says whether that meets
// what a call requires. Start with [Label] and [Requires.Unmet]; a [Reader]
// makes both from a policy's text.
//
// A label has a trust rank and an audience, as in OpenAPPA's policy version 2.
// No operation loosens one.
package label

import (
	"slices"

	"picket/internal/base/hint"
)

// Rank counts down from the top of a trust chain, so zero is the most trusted.
type Rank uint8

// Below reports whether r is less trusted than floor.
func (r Rank) Below(floor Rank) bool { return r > floor }

// Chain names the ranks, lowest first.
type Chain []string

// DefaultChain is the chain of a policy that declares none.
func DefaultChain() Chain { return Chain{"suspicious", "trusted"} }

// Rank finds a rank by name.
func (c Chain) Rank(name string) (Rank, error) {
	i := slices.Index(c, name)
	if i < 0 {
		return 0, hint.Errorf("unknown trust rank %q", name).With("%s", hint.Choose(name, c))
	}
	return Rank(len(c) - 1 - i), nil
}

// Name returns what the policy calls r.
func (c Chain) Name(r Rank) string { return c[max(0, len(c)-1-int(r))] }

// Describe gives a label's names, as a policy writes them. [Label.Plain] is for a person.
func (c Chain) Describe(l Label) string { return c.Name(l.Trust) + ", " + l.Audience.String() }

// Label sums up all that a session has read. The zero label restricts nothing.
type Label struct {
	Trust    Rank     `json:"trust,omitzero"`
	Audience Audience `json:"audience,omitempty"`
}

// Meet returns the loosest label that is as strict as both.
func (l Label) Meet(other Label) Label {
	return Label{
		Trust:    max(l.Trust, other.Trust),
		Audience: normalise(slices.Concat(l.Audience, other.Audience)),
	}
}

// Equal compares normal forms.
func (l Label) Equal(other Label) bool {
	return l.Trust == other.Trust && l.Audience.Equal(other.Audience)
}

// maxClauses keeps a session's label small: placeholders could add a clause
// with every call.
const maxClauses = 256

// Admit is [Label.Meet] for a stored label: an audience too long to keep
// becomes nobody.
func (l Label) Admit(delta Label) Label {
	met := l.Meet(delta)
	if len(met.Audience) > maxClauses {
		met.Audience = Nobody()
	}
	return met
}
