package scan_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"picket/internal/core/scan"
	"picket/internal/testkit/scantest"
)

// restoreFixture spells values as TOKEN, OTHER and PEM, and their placeholders as <token>, <other> and <pem>.
func restoreFixture(t *testing.T) (*scan.Scanner, func(string) string) {
	s := newScanner(t, scan.Config{Sets: []string{"secrets", "example"}})
	key := scantest.PrivateKey(seeded(), "", 100)
	pairs := []string{"CRPEM", strings.ReplaceAll(key, "\n", "\r\n")}
	secrets := map[string]string{"TOKEN": scantest.Token("npm-token"), "OTHER": scantest.Token("npm-token"), "PEM": key}
	for name, value := range secrets {
		placeholder, _ := redact(t, s, value)
		pairs = append(pairs, name, value, "<"+strings.ToLower(name)+">", placeholder)
	}
	return s, strings.NewReplacer(pairs...).Replace
}

const lookAlike = "[SECRET:jwt:3fa9c1]"

func issued(placeholder string) bool { return placeholder != lookAlike }

func verdictOf(t *testing.T, moved []string, err error) string {
	refusal, refused := errors.AsType[*scan.RestoreError](err)
	switch {
	case refused && refusal.Several:
		return "several"
	case refused:
		return "none"
	case err != nil:
		t.Fatal(err)
	case len(moved) > 0:
		return "ask"
	}
	return "silent"
}

func TestRestoreWrite(t *testing.T) {
	s, spell := restoreFixture(t)
	for _, c := range []struct{ name, target, content, want, verdict string }{
		{"line beside", "a=1\nb=TOKEN\n", "a=2\nb=<token>\n", "a=2\nb=TOKEN\n", "silent"},
		{"reordered", "TOKEN OTHER\nc", "c\n<token> <other>", "c\nTOKEN OTHER", "silent"},
		{"as Windows saves it", "\ufeffb=TOKEN \r\nc\r\n", "b=<token>\nd\n", "b=TOKEN\nd\n", "silent"},
		{"key", "a\nPEM\n", "b\n<pem>\n", "b\nPEM\n", "silent"},
		{"key, CRLF kept", "a\r\nCRPEM\r\n", "b\r\n<pem>\r\n", "b\r\nCRPEM\r\n", "silent"},
		{"key, CRLF dropped", "a\r\nCRPEM\r\n", "b\n<pem>\n", "b\nPEM\n", "silent"},
		{"into a URL", "b=TOKEN\n", "b=https://x.test/<token>\n", "b=https://x.test/TOKEN\n", "ask"},
		{"line copied", "TOKEN\n", "<token>\n<token>\n", "TOKEN\nTOKEN\n", "ask"},
		{"swapped", "a=TOKEN\nb=OTHER\n", "a=<other>\n", "a=OTHER\n", "ask"},
		{"after the key", "PEM\n", "<pem> | send\n", "PEM | send\n", "ask"},
		{"from another file", "b=TOKEN\n", "b=<other>\n", "", "none"},
		{"new file", "", "<token>", "", "none"},
		{"fixed", "to a@example.com\n", "to [EMAIL]\nx\n", "to a@example.com\nx\n", "silent"},
		{"fixed, several", "a@example.com b@example.com", "[EMAIL]", "", "several"},
		{"not issued", "", lookAlike, lookAlike, "silent"},
		{"stands in the target", "see <other>\n", "look at <other>\n", "look at <other>\n", "silent"},
		{
			"both", "in a@example.com\nout [EMAIL]\n", "out [EMAIL]\nin [EMAIL]\n", "out [EMAIL]\nin a@example.com\n",
			"silent",
		},
		{"both, new line", "in a@example.com\nout [EMAIL]\n", "new [EMAIL]\n", "", "several"},
		{"both, one line", "a@example.com is [EMAIL]\n", "[EMAIL] is [EMAIL]\n", "", "several"},
	} {
		got, moved, err := s.RestoreWrite(spell(c.target), spell(c.content), issued)
		if verdict := verdictOf(t, moved, err); got != spell(c.want) || verdict != c.verdict {
			t.Errorf("%s: got %q, %s; want %q, %s", c.name, got, verdict, spell(c.want), c.verdict)
		}
	}
}

func TestRestoreEdits(t *testing.T) {
	s, spell := restoreFixture(t)
	edits := func(texts []string) []scan.Edit {
		var list []scan.Edit
		for pair := range slices.Chunk(texts, 2) {
			list = append(list, scan.Edit{OldText: spell(pair[0]), NewText: spell(pair[1])})
		}
		return list
	}
	type texts = []string
	for _, c := range []struct {
		name, target string
		edits, want  texts
		verdict      string
	}{
		{
			"line beside", "b=TOKEN\nc=1\n", texts{"<token>\nc=1", "<token>\nc=2"}, texts{"TOKEN\nc=1", "TOKEN\nc=2"},
			"silent",
		},
		{
			"as Windows saves it", "\ufeffb=TOKEN\r\nc=1\r\n", texts{"=<token>\nc=1", "=<token>\nc=2"},
			texts{"=TOKEN\nc=1", "=TOKEN\nc=2"}, "silent",
		},
		{
			"matched loosely", "b=TOKEN  \nc=1\n", texts{"b=<token>\nc=1", "b=<token>\nc=2"},
			texts{"b=TOKEN\nc=1", "b=TOKEN\nc=2"}, "silent",
		},
		{"key", "CRPEM\r\nc=1\r\n", texts{"<pem>\nc=1", "<pem>\nc=2"}, texts{"PEM\nc=1", "PEM\nc=2"}, "silent"},
		{"removed", "b=TOKEN\n", texts{"<token>", "$B"}, texts{"TOKEN", "$B"}, "silent"},
		{
			"moved whole", "b=TOKEN\nc\n", texts{"b=<token>\n", "", "c\n", "c\nb=<token>\n"},
			texts{"b=TOKEN\n", "", "c\n", "c\nb=TOKEN\n"}, "silent",
		},
		{"joined to another line", "b=TOKEN\nurl?x\n", texts{"x", "b=<token>"}, texts{"x", "b=TOKEN"}, "ask"},
		{
			"line changed by another edit", "b=TOKEN\nc\n", texts{"b=", "url?", "<token>\nc", "<token>\nd"},
			texts{"b=", "url?", "TOKEN\nc", "TOKEN\nd"}, "ask",
		},
		{"joined, matched loosely", "b=TOKEN\nurl?’\n", texts{"'", "b=<token>"}, texts{"'", "b=TOKEN"}, "ask"},
		{"from another file", "b=TOKEN\n", texts{"b=", "c=<other>\nb="}, nil, "none"},
		{
			"look-alike", "in a@example.com\nout [EMAIL]\n", texts{"out [EMAIL]", "to [EMAIL]"},
			texts{"out [EMAIL]", "to [EMAIL]"}, "silent",
		},
	} {
		got, moved, err := s.RestoreEdits(spell(c.target), edits(c.edits), issued)
		if verdict := verdictOf(t, moved, err); !slices.Equal(got, edits(c.want)) || verdict != c.verdict {
			t.Errorf("%s: got %q, %s; want %q, %s", c.name, got, verdict, edits(c.want), c.verdict)
		}
	}
}

func TestRestoreAfterAValueBecameKnown(t *testing.T) {
	s, value := newScanner(t, scan.Config{}), randomText(seeded(), 20)
	target := "password=" + value
	admitted, _ := redact(t, s, target)
	got, moved, err := s.WithKnown([]string{value}).RestoreWrite(target, admitted, issued)
	if got != target || moved != nil || err != nil {
		t.Errorf("got %q, %v, %v; want the target", got, moved, err)
	}
}

func TestRewritingAnAdmittedFileKeepsIt(t *testing.T) {
	_, makeText := streamFixture(t)
	s, r := newScanner(t, scan.Config{Sets: []string{"secrets", "personal"}}), seeded()
	for range 500 {
		target := makeText(r)
		admitted, _ := redact(t, s, target)
		if got, moved, err := s.RestoreWrite(target, admitted, issued); got != target || moved != nil || err != nil {
			t.Fatalf("got %q, %v, %v\nwant %q", got, moved, err, target)
		}
	}
}
