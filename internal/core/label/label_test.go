package label_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"picket/internal/core/label"
)

func audience(t testing.TB, list string) label.Label {
	t.Helper()
	parsed, err := label.ParseAudience(strings.Fields(list))
	if err != nil {
		t.Fatal(err)
	}
	return label.Label{Audience: parsed}
}

func randomLabel(t testing.TB, r *rand.Rand) label.Label {
	l := label.Label{Trust: label.Rank(r.IntN(3))}
	for range r.IntN(4) {
		entries := []string{"", "", "self", "internal"}[r.IntN(4)]
		for _, entry := range []string{"@eng", "@dir:room/1", "a@x.test", "b@x.test", "c@x.test", "dir:7"} {
			if r.IntN(3) == 0 {
				entries += " " + entry
			}
		}
		if entries != "" {
			l = l.Meet(audience(t, entries))
		}
	}
	return l
}

func TestMeetIsASemilattice(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		a, b, c := randomLabel(t, r), randomLabel(t, r), randomLabel(t, r)
		for law, sides := range map[string][2]label.Label{
			"commutative": {a.Meet(b), b.Meet(a)},
			"associative": {a.Meet(b).Meet(c), a.Meet(b.Meet(c))},
			"idempotent":  {a.Meet(a), a},
			"identity":    {a.Meet(label.Label{}), a},
		} {
			if !sides[0].Equal(sides[1]) {
				t.Fatalf("not %s for %v, %v, %v: got %v and %v", law, a, b, c, sides[0], sides[1])
			}
		}
	}
}

func TestNormalForms(t *testing.T) {
	for _, test := range [][3]string{
		{"self", "internal", "self"},
		{"internal", "@eng", "internal ∩ @eng"},
		{"a@x.test b@x.test", "b@X.TEST c@x.test", "b@x.test"},
		{"a@x.test", "A@x.test", "nobody"},
		{"a@x.test", "dir:7", "a@x.test ∩ dir:7"},
		{"a@x.test", "internal a@x.test", "a@x.test"},
		{"public", "@eng", "@eng"},
	} {
		if got := audience(t, test[0]).Meet(audience(t, test[1])).Audience.String(); got != test[2] {
			t.Errorf("%s met with %s: got %s, want %s", test[0], test[1], got, test[2])
		}
	}
}

func TestAStoredLabelStaysSmall(t *testing.T) {
	var l label.Label
	for i := range 300 {
		l = l.Admit(audience(t, "@chat:room/"+strings.Repeat("r", i+1)))
	}
	if got := l.Audience.String(); got != "nobody" {
		t.Errorf("got %.40s, want nobody", got)
	}
}

func TestUnmet(t *testing.T) {
	reader := label.Reader{
		Chain:    label.DefaultChain(),
		Audience: func(_ string, entries []string) (label.Audience, error) { return label.ParseAudience(entries) },
	}
	trusted := "trusted"
	requires, err := reader.Requires(&trusted, &label.WantedAudience{
		Contains: &[]string{"self"},
		Within:   &[]string{"internal"},
	})
	if err != nil {
		t.Fatal(err)
	}
	suspicious := audience(t, "self").Meet(label.Label{Trust: 1})
	for want, l := range map[string]label.Label{
		"": audience(t, "internal"),
		"trust is suspicious, below the required floor trusted": suspicious,
		"the committed readers exceed the cap of internal":      {},
		"the readers do not include 1 required recipient(s)":    {Audience: label.Nobody()},
	} {
		if got := strings.Join(requires.Unmet(reader.Chain, l), "; "); got != want {
			t.Errorf("%v: got %q, want %q", l, got, want)
		}
	}
}
