package label_test

import (
	"testing"

	"picket/internal/core/label"
)

func readBy(t *testing.T, entries ...string) label.Audience {
	t.Helper()
	audience, err := label.ParseAudience(entries)
	if err != nil {
		t.Fatal(err)
	}
	return audience
}

func TestPlainWordsAreTheSameFromTheJournalsText(t *testing.T) {
	team := label.Label{Audience: readBy(t, "@team", "ann")}
	for want, l := range map[string]label.Label{
		"":                      {},
		"has read outside text": {Trust: 1},
		"has read private data": {Audience: readBy(t, "self")},
		"has read outside text and internal data": {Trust: 1, Audience: readBy(t, "internal")},
		"has read data meant for nobody":          {Audience: label.Nobody()},
		"has read data meant for @team, ann only": team,

		"has read data meant for @legal who are also @team, ann only": team.Meet(
			label.Label{Audience: readBy(t, "@legal")}),
	} {
		fromText := label.Plain(label.DefaultChain().Describe(l))
		if l.Plain() != want || fromText != want {
			t.Errorf("got %q and %q, want %q", l.Plain(), fromText, want)
		}
	}
}

func TestAPlainExplanationNamesOnlyWhatIsInTheWay(t *testing.T) {
	l := label.Label{Trust: 1, Audience: readBy(t, "@team")}
	for want, requires := range map[string]label.Requires{
		"This session has read outside text.": {Trust: new(label.Rank(0))},
		"This session has read data meant for @team only. The call could show that to bob.": {
			Contains: []label.Audience{readBy(t, "bob")},
		},
		"The rule wants a session whose data is meant for ann only.": {Within: readBy(t, "ann")},
	} {
		if got := l.ExplainPlainly(requires.GapsByName(l)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
