package admit_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"picket/internal/base/bulk"
	"picket/internal/guard"
	"picket/internal/guard/admit"
	"picket/internal/testkit/guardtest"
	"picket/internal/testkit/scantest"
)

type rig struct{ *guardtest.Rig }

func newRig(t *testing.T, policy string) *rig { return &rig{guardtest.New(t, policy)} }

func (r *rig) admit(s *guard.Session, route, text string) admit.Admission {
	r.Helper()
	admission, err := s.Admission().Admit(admit.Content{Route: route, Texts: []admit.Text{{Text: text}}})
	r.Must(err)
	return admission
}

func TestEveryPlaceholderOfAFloodCountsAsIssued(t *testing.T) {
	r := newRig(t, "")
	var tokens, placeholders []string
	for range 2 {
		var flood []string
		for range 1000 {
			flood = append(flood, scantest.Token("npm-token"))
		}
		admitted := r.admit(r.Session("a"), "result", strings.Join(flood, "\n")).Texts[0]
		tokens = append(tokens, flood...)
		placeholders = append(placeholders, strings.Split(*admitted.Text, "\n")...)
	}
	entries := r.Journal()
	summary := regexp.MustCompile(`^result: redacted (99\d|1,?000) findings \(npm-token\)$`) // hashes may coincide
	if last := entries[len(entries)-1]; !summary.MatchString(last.Summary) || len(last.Findings) != 50 {
		t.Errorf("got the entry %q with %d findings", last.Summary, len(last.Findings))
	}

	r.Restart()
	s := r.Session("a")
	for i := 0; i < len(placeholders); i += 37 {
		r.Expect(s, guardtest.Call("bash", "command", "echo '"+placeholders[i]+"'"), guard.Block)
	}
	all := strings.Join(placeholders, "")
	for n := 0; ; n++ {
		if lookAlike := fmt.Sprintf("[SECRET:npm-token:8%05x]", n); !strings.Contains(all, lookAlike) {
			r.Expect(s, guardtest.Call("bash", "command", "echo '"+lookAlike+"'"), guard.Run)
			break
		}
	}
	if written := r.admit(s, "reply", tokens[1500]).Written; len(written) > 0 {
		t.Error("a value from a flood counts as the model's own")
	}
}

func TestAHugeTextIsAdmittedAsInOnePiece(t *testing.T) {
	r := newRig(t, "")
	s := r.Session("a")
	scanner, err := s.Admission().Scanner()
	r.Must(err)
	const line = "a line of text.\n"
	key := scantest.PrivateKey(rand.New(rand.NewPCG(1, 2)), "RSA ", 1190)
	filler := func(size int) string { return strings.Repeat(line, size/len(line)) }
	token := scantest.Token("npm-token")
	for name, text := range map[string]string{
		"a key across two pieces": filler(2<<20-512) + key + "\n" + filler(bulk.Huge) + token,
		"a line of many pieces":   filler(1<<20) + strings.Repeat("text, ", bulk.Huge/6) + token + "\n" + line,
		"one line":                strings.Repeat("text, ", bulk.Huge/6) + token,
	} {
		want, _, err := scanner.Redact(text)
		r.Must(err)
		if got := r.admit(s, "result", text).Texts[0]; got.Text == nil || *got.Text != want || got.Withheld != "" {
			t.Errorf("%s: the pieces give another text than the whole", name)
		}
	}
}
