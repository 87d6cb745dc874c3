package scan_test

import (
	"fmt"
	"strings"
	"testing"

	"picket/internal/core/scan"
	"picket/internal/testkit/scantest"
)

func redactFragment(s *scan.Scanner, whole, fragment string) (string, []scan.Finding, error) {
	source, err := s.NewSource(whole)
	if err != nil {
		return "", nil, err
	}
	admitted, err := s.Admit(scan.Input{Text: fragment, Sources: []*scan.Source{source}})
	return admitted.Redacted(), admitted.Findings, err
}

// wide is ASCII text in little-endian UTF-16, without a mark.
func wide(text string) string { return strings.Join(strings.Split(text, ""), "\x00") + "\x00" }

func TestWhatShowsAsNothingHidesNoFinding(t *testing.T) {
	const red, plain = "\x1b[1;31m", "\x1b[m\x1b[K"
	s, r := newScanner(t, scan.Config{}), seeded()
	password, token := "Xk3"+randomText(r, 17), "AKIA"+strings.ToUpper(randomText(r, 16))
	line := "password=" + password + "\n"
	hiddenLine, _ := redact(t, s, line)
	hiddenToken, _ := redact(t, s, token)
	coloured := red + "password" + plain + "=" + password[:9] + red + password[9:] + plain + "\n"
	for name, c := range map[string]struct{ text, want string }{
		"colours":                 {coloured, hiddenLine},
		"UTF-16":                  {wide(line), hiddenLine},
		"big-endian UTF-16":       {"\x00" + strings.TrimSuffix(wide(line), "\x00"), hiddenLine},
		"colours in UTF-16":       {wide(coloured), hiddenLine},
		"one finding of each way": {"id" + red + token + "\n" + coloured, "id" + hiddenToken + "\n" + hiddenLine},
		"colours that hide none":  {red + "a" + plain + "\n" + line, red + "a" + plain + "\n" + hiddenLine},
		"no finding":              {wide(red + "a"), wide(red + "a")},
	} {
		admitted, err := s.Admit(scan.Input{Text: c.text})
		if got := admitted.Redacted(); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", name, got, err, c.want)
		}
	}
}

func TestAStreamHoldsBackAnUnfinishedKeyInUTF16(t *testing.T) {
	s := newScanner(t, scan.Config{})
	lines := strings.SplitAfter(scantest.PrivateKey(seeded(), "RSA ", 1190), "\n")
	text := wide("the key:\n" + strings.Join(lines[:5], ""))
	admitted, err := s.Admit(scan.Input{Text: text, Partial: true})
	if want := strings.TrimSuffix(wide("the key:\n"), "\x00"); admitted.Redacted() != want || err != nil {
		t.Errorf("released %q, %v, want %q", admitted.Redacted(), err, want)
	}
}

func TestAPartialTextIsAdmittedAsFarAsItIsReleasable(t *testing.T) {
	s, r := newScanner(t, scan.Config{}), seeded()
	whole := "a " + scantest.Token("npm-token") + "\n" + scantest.PrivateKey(r, "EC ", 388) + "\npassword:\n  Xk3" +
		randomText(r, 17) + "\nthe end\n"
	for end := range len(whole) + 1 {
		want, _ := redact(t, s, whole[:s.Releasable(whole[:end])])
		admitted, err := s.Admit(scan.Input{Text: whole[:end], Partial: true})
		if admitted.Redacted() != want || err != nil {
			t.Fatalf("after %d bytes: got %q, %v, want %q", end, admitted.Redacted(), err, want)
		}
	}
}

// Tokens that share a long prefix are the worst case for an index of their parts.
func TestPartsOfManyTokensAreHidden(t *testing.T) {
	s, r := newScanner(t, scan.Config{}), seeded()
	var whole, cut, want strings.Builder
	for n := range 30_000 {
		body := randomText(r, 40)
		fmt.Fprintf(&whole, "%d used sk-ant-api03-%s\n", n, body)
		fmt.Fprintf(&cut, "%d: sk-ant-api03-%s %s\n", n, body[:9], body[20:])
		fmt.Fprintf(&want, "%d:  \n", n)
	}
	admitted, findings, err := redactFragment(s, whole.String(), cut.String())
	if err != nil {
		t.Fatal(err)
	}
	var left strings.Builder
	for _, f := range findings {
		before, after, _ := strings.Cut(admitted, f.Placeholder)
		left.WriteString(before)
		admitted = after
	}
	if got := left.String() + admitted; got != want.String() {
		t.Errorf("beside %d placeholders got %.200q", len(findings), got)
	}
}

// Later rounds leave out the lines that are far from any finding, which must change nothing.
func TestFindingsFarApartAreThoseOfEachPart(t *testing.T) {
	s, r := newScanner(t, scan.Config{}), seeded()
	issued, _ := redact(t, s, scantest.Token("npm-token"))
	filler := strings.Repeat("a line of text with "+issued+" in it\n", 4000)
	var text, want strings.Builder
	for _, part := range []string{
		scantest.PrivateKey(r, "RSA ", 1190),
		// The second starts a word only once the first is masked.
		"AGE-SECRET-KEY-1" + strings.ToUpper(randomText(r, 58)) + "hf_" + randomText(r, 34),
		"password=Xk3" + randomText(r, 17),
	} {
		hidden, _ := redact(t, s, part)
		text.WriteString(filler + part + "\n")
		want.WriteString(filler + hidden + "\n")
	}
	got, findings := redact(t, s, text.String()+filler)
	if got != want.String()+filler || len(findings) != 4 {
		t.Errorf("got %v", findings)
	}
}
