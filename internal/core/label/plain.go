package label

import (
	"slices"
	"strings"
)

// Contents names in a person's words what a session with this label has read, under [DefaultChain].
func (l Label) Contents() []string { return contents(l.Trust > 0, l.Audience.String()) }

// ContentsOf is [Label.Contents] for the text that [Chain.Describe] has made, as the journal keeps it.
func ContentsOf(described string) []string {
	trust, audience, ok := strings.Cut(described, ", ")
	if !ok {
		return nil
	}
	return contents(trust != DefaultChain().Name(0), audience)
}

func contents(hasOutsideText bool, audience string) (kinds []string) {
	if hasOutsideText {
		kinds = append(kinds, "outside text")
	}
	switch audience {
	case "public":
		return kinds
	case Self.String():
		return append(kinds, "private data")
	case Internal.String():
		return append(kinds, "internal data")
	}
	return append(kinds, "data meant for "+readers(audience))
}

func readers(audience string) string {
	if audience == "nobody" {
		return audience
	}
	return strings.ReplaceAll(audience, " ∩ ", " who are also ") + " only"
}

// Plain says what the label means, as in "has read outside text". It is empty for a clean label.
func (l Label) Plain() string { return hasRead(l.Contents()) }

// Plain is [Label.Plain] for the text that [Chain.Describe] has made.
func Plain(described string) string { return hasRead(ContentsOf(described)) }

func hasRead(kinds []string) string {
	if len(kinds) == 0 {
		return ""
	}
	return "has read " + strings.Join(kinds, " and ")
}

// ExplainPlainly tells a person, in whole sentences, why a session with this label has these gaps.
func (l Label) ExplainPlainly(gaps []Gap) string {
	var offending Label
	var sentences []string
	for _, gap := range gaps {
		switch gap.Kind {
		case GapTrust:
			offending.Trust = l.Trust
		case GapContains:
			offending.Audience = l.Audience
			if len(gap.Audience) > 0 {
				sentences = append(sentences, "The call could show that to "+gap.Audience.String()+".")
			}
		case GapWithin:
			sentences = append(sentences,
				"The rule wants a session whose data is meant for "+readers(gap.Audience.String())+".")
		}
	}
	if read := offending.Plain(); read != "" {
		sentences = slices.Insert(sentences, 0, "This session "+read+".")
	}
	return strings.Join(slices.Compact(sentences), " ")
}
