package scan_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"picket/internal/core/scan"
	"picket/internal/testkit/scantest"
)

// streamFixture returns a scanner with every kind of finding that spans lines,
// and a maker of texts that mix them with their halves and look-alikes.
func streamFixture(t testing.TB) (*scan.Scanner, func(*rand.Rand) string) {
	known := "first line 1\nsecond line\n" + randomText(seeded(), 8)
	s := newScanner(t, scan.Config{Sets: scan.Sets(), Detectors: []scan.Detector{
		{ID: "memo", Pattern: `<memo>[^<]{0,80}</memo>`},
		{ID: "pin", Pattern: `pin:\s+(?P<value>\d+)`, Placeholder: "[PIN]"},
	}}).WithKnown([]string{known})
	ids := scantest.IDs()
	return s, func(r *rand.Rand) string {
		var text strings.Builder
		for range 1 + r.IntN(7) {
			key := strings.Split(scantest.PrivateKey(r, "", 50+r.IntN(100)), "\n")
			from := r.IntN(len(key))
			parts := []string{
				strings.Join(key, "\n"), strings.Join(key[from:], "\n"), strings.Join(key[:from], "\n"),
				"+" + strings.Join(key, "\r\n+"),
				key[0], key[1], key[len(key)-1], scantest.New(r, ids[r.IntN(len(ids))]).Text, known, known[:13],
				"<memo>", "</memo>", "pin:", "1234", "[PIN]", "[SECRET:jwt:3fa9c1]", "plain words", "password=", "\xff",
				"",
				"password:", "- name: API_KEY", "  value: " + randomText(r, 12), "  " + randomText(r, 12),
				"id,password", "1," + randomText(r, 12), "  type: text", "data:", "kind: Secret",
			}
			text.WriteString(parts[r.IntN(len(parts))])
			text.WriteString([]string{"\n", "\n", "\n", "\n\n", " ", ""}[r.IntN(6)])
		}
		return text.String()
	}
}

// checkChunkings checks every way to cut text into chunks. A stream's state is
// how much it has released, and a chunk matters only by its last line break, so
// it is enough to try each line from each state that can be reached.
func checkChunkings(t testing.TB, s *scan.Scanner, text string) {
	t.Helper()
	want, _ := redact(t, s, text)
	released := map[int]string{0: ""}
	for from := range len(text) + 1 {
		shown, reached := released[from]
		if !reached {
			continue
		}
		if rest, _ := redact(t, s, text[from:]); shown+rest != want {
			t.Fatalf("%q cut at %d:\n got %q\nwant %q", text, from, shown+rest, want)
		}
		for to := from + 1; to <= len(text); to++ {
			if text[to-1] != '\n' && to < len(text) {
				continue
			}
			if n := s.Releasable(text[from:to]); n > 0 {
				piece, _ := redact(t, s, text[from:from+n])
				if other, ok := released[from+n]; ok && other != shown+piece {
					t.Fatalf("%q up to %d is shown as %q or as %q", text, from+n, other, shown+piece)
				}
				released[from+n] = shown + piece
			}
		}
	}
}

func TestEveryChunkingGivesTheWhole(t *testing.T) {
	s, makeText := streamFixture(t)
	r := seeded()
	for range 600 {
		checkChunkings(t, s, makeText(r))
	}
}

func FuzzStream(f *testing.F) {
	s, makeText := streamFixture(f)
	r := seeded()
	for range 40 {
		f.Add(makeText(r))
	}
	f.Fuzz(func(t *testing.T, text string) { checkChunkings(t, s, text[:min(len(text), 1000)]) })
}

func TestOrdinaryLinesAreNotHeld(t *testing.T) {
	s, _ := streamFixture(t)
	key := scantest.PrivateKey(seeded(), "", 100)
	begin, _, _ := strings.Cut(key, "\n")
	for _, c := range []struct{ released, held string }{
		{"", "no line break yet"},
		{"one\n", ""},
		{"Compiling\r\nok  \tpicket/internal/testkit/scantest/templates\t0.1s\n", "thr"},
		{"commit " + strings.Repeat("3fa9c", 8) + "\n", ""},
		{"a\n" + key + "\n", ""},
		{"a\n", "b " + key[:100]},
		{begin + "\nis\nhow\na\nkey\nstarts\n", ""},
		{"a\n", "first line 1\n"},
		{"first line 1\nanother\n", ""},
		{"Log in at https://id.test/device?code=" + randomText(seeded(), 40) + "\nWaiting\n", ""},
		{"a\n", "password:\n"},
		{"", "password:\n  type: string\n"},
		{"password:\n  type: string\nuser: me\n", ""},
		{"a\n", "id,token\n1,none\n"},
		{"id,token\n1,none\nDone\n", ""},
		{"Checking the password of each user\n", ""},
		{"a\n", "<memo>\nb\n"},
	} {
		if got := s.Releasable(c.released + c.held); got != len(c.released) {
			t.Errorf("Releasable(%q) = %d, want %d", c.released+c.held, got, len(c.released))
		}
	}
}
