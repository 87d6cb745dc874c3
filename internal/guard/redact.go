package guard

import (
	"regexp"
	"strings"
	"sync"

	"picket/internal/core/scan"
)

// found is a finding with its value, which must stay in memory.
type found struct {
	scan.Finding
	value string
}

// escapes matches a terminal's control sequences, which show as nothing.
var escapes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]`) })

// redact hides the findings of a text, and the parts of its sources' findings
// that it holds.
func redact(scanner *scan.Scanner, text Text, sources []string) (string, []found, error) {
	redacted, findings, err := redactPlain(scanner, text, sources)
	shown := asShown(text.Text)
	if err != nil || len(shown) == len(text.Text) {
		return redacted, findings, err
	}
	// What shows as nothing is given up only where it hides something, since the
	// model may write the text back to its file.
	text.Text = shown
	plain, plainFindings, err := redactPlain(scanner, text, sources)
	if err != nil || len(plainFindings) > 0 && plain != asShown(redacted) {
		return plain, plainFindings, err
	}
	return redacted, findings, nil
}

// asShown leaves out what can stand unseen in the middle of a token: the colours
// of grep --color, and every second byte of UTF-16.
func asShown(text string) string {
	if strings.Contains(text, "\x1b[") {
		text = escapes().ReplaceAllString(text, "")
	}
	if !strings.Contains(text, "\x00") {
		return text
	}
	shown := make([]byte, 0, len(text))
	for i := range len(text) {
		alternates := i >= 2 && text[i-2] == 0 && text[i-1] != 0 || i+2 < len(text) && text[i+2] == 0 && text[i+1] != 0
		if text[i] != 0 || !alternates {
			shown = append(shown, text[i])
		}
	}
	return string(shown)
}

func redactPlain(scanner *scan.Scanner, text Text, sources []string) (string, []found, error) {
	var all []found
	step := func(redacted string, findings []scan.Finding, err error) error {
		for _, f := range findings {
			all = append(all, found{f, text.Text[f.Start:f.End]})
		}
		text.Text = redacted
		return err
	}
	// Sources come first: they know where a finding that was cut really ends.
	for _, whole := range sources {
		if err := step(scanner.RedactFragment(whole, text.Text)); err != nil {
			return "", nil, err
		}
	}
	err := step(scanner.RedactField(text.Key, text.Text))
	return text.Text, all, err
}
