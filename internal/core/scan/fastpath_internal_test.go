package scan

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"picket/internal/testkit/scantest"
)

// plainMatches finds what a detector should, with package regexp tried at every
// position: no keywords, no automaton, no shape.
func plainMatches(b *builtin, anchored *regexp.Regexp, text string) []span {
	var found []span
	for i := 0; i < len(text); i++ {
		if !b.midWord && !startsWord(text, i) {
			continue
		}
		m := anchored.FindStringSubmatchIndex(text[i:])
		if m == nil {
			continue
		}
		if value, ok := b.judge(text, span{i + m[len(m)-2], i + m[len(m)-1]}); ok && value.len() > 0 {
			found = append(found, value)
		}
		i += m[1] - 1
	}
	return found
}

func fastPathChecker(t testing.TB) func(testing.TB, string) {
	s, err := New(Config{Sets: Sets(), Key: []byte("k")})
	if err != nil {
		t.Fatal(err)
	}
	var plain []*regexp.Regexp
	for _, b := range s.builtin {
		plain = append(plain, regexp.MustCompile(`^(?:`+b.pattern+`)`))
	}
	return func(t testing.TB, text string) {
		// Package regexp takes these two for a K and an s in any case; no credential does.
		// No expression describes a match that is cut short.
		text = strings.NewReplacer("\u212a", "", "\u017f", "", cutLine, "").Replace(text)
		r := s.newSearch(text)
		r.view = view{text: text}
		r.matchBuiltin(span{0, len(text)})
		for i, b := range s.builtin {
			var got []span
			for _, m := range r.matches {
				if m.identity == &b.identity {
					got = append(got, m.span)
				}
			}
			if want := plainMatches(b, plain[i], text); !slices.Equal(got, want) {
				t.Fatalf("%s in %q: the fast path finds %v, the expression %v", b.id, text, got, want)
			}
		}
	}
}

func TestFastPathOnDamagedSamples(t *testing.T) {
	check, r := fastPathChecker(t), rand.New(rand.NewPCG(1, 2))
	const noise = "-_.:=@/ \\\"\n09azAZ"
	for _, id := range scantest.IDs() {
		for range 3 {
			text := scantest.New(r, id).Text
			text = text[:min(len(text), 160)]
			cut := r.IntN(len(text))
			check(t, text[:cut]+string(noise[r.IntN(len(noise))])+text[r.IntN(len(text)):]+" "+text[:cut]+text)
		}
	}
}

func FuzzFastPath(f *testing.F) {
	check, r := fastPathChecker(f), rand.New(rand.NewPCG(1, 2))
	for _, id := range scantest.IDs() {
		f.Add(scantest.New(r, id).Text)
	}
	f.Fuzz(func(t *testing.T, text string) { check(t, text[:min(len(text), 300)]) })
}

func TestAutomatonAcrossLanes(t *testing.T) {
	a := newAutomaton([]*builtin{{keywords: []string{"secret"}}, {keywords: []string{"RET", "etc"}}})
	type found struct{ detector, at int }
	const size, word = 9 * laneSize, "SeCretc"
	for edge := 0; edge < size; edge += laneSize {
		for at := max(0, edge-len(word)); at <= edge; at++ {
			var got []found
			a.each(strings.Repeat(" ", at)+word+strings.Repeat(" ", size-at), 0, func(detector, at int) bool {
				got = append(got, found{detector, at})
				return true
			})
			if want := []found{{0, at}, {1, at + 3}, {1, at + 4}}; !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	}
}
