package scan

import (
	"slices"
	"strings"

	"picket/internal/base/bulk"
)

// Input is a text on its way to a model or a person.
type Input struct {
	Text    string
	Name    string    // of Text in structured data, where {"password": ...} is an assignment
	Sources []*Source // what Text may have been cut from
	// Partial says that more will follow, so only the lines that are releasable are admitted.
	Partial bool
	// MaxFindings, if set, bounds the memory that the scan of a whole text takes.
	MaxFindings int
}

// Admitted is what [Scanner.Admit] found.
type Admitted struct {
	// Scanned is the text that the findings lie in. It has the admitted lines of the input,
	// but lacks their colour codes and the zero bytes of UTF-16 if those hid a finding.
	Scanned  string
	Findings []Finding
}

// Admit finds all that must be hidden of a text: what it holds as it is, what it
// holds as a terminal shows it, and the parts that it has of its sources' findings.
// The caller refuses text that is [Denied].
func (s *Scanner) Admit(input Input) (Admitted, error) {
	if input.Partial {
		input.Text = input.Text[:lineStart(input.Text, len(input.Text))]
		if input.Name == "" && !mayHide(input.Text) && !s.spansLines() {
			return s.admitSettled(input), nil
		}
		input.Text = input.Text[:s.releasableAsShown(input.Text)]
	}
	scanned, matches, err := s.matchEitherWay(input)
	return Admitted{scanned, s.findingsOf(scanned, matches)}, err
}

// admitSettled needs one search for both the releasable lines and their findings.
func (s *Scanner) admitSettled(input Input) Admitted {
	r := s.newSearch(input.Text)
	r.sources = input.Sources
	cut, matches := r.settle()
	matches = slices.DeleteFunc(matches, func(m match) bool { return m.start >= cut })
	if len(matches) > 0 {
		// Only a part of a source's finding can reach past the cut.
		last := &matches[len(matches)-1]
		if last.end > cut {
			last.end = max(last.start+1, skipBack(input.Text, cut, isBreak))
		}
	}
	return Admitted{input.Text[:cut], s.findingsOf(input.Text, matches)}
}

// Redacted returns the scanned text with a placeholder for each finding.
func (a Admitted) Redacted() string {
	if len(a.Findings) == 0 {
		return a.Scanned
	}
	size := len(a.Scanned)
	for _, f := range a.Findings {
		size += len(f.Placeholder) - (f.End - f.Start)
	}
	out := bulk.Make(size)
	done := 0
	for _, f := range a.Findings {
		out = append(out, a.Scanned[done:f.Start]...)
		out = append(out, f.Placeholder...)
		done = f.End
	}
	return bulk.String(append(out, a.Scanned[done:]...))
}

// releasableAsShown is [Scanner.Releasable] for whole lines, both as they are and as they show.
func (s *Scanner) releasableAsShown(text string) int {
	cut := s.Releasable(text)
	shown := asShown(text, nil)
	if len(shown) == len(text) {
		return cut
	}
	shownCut := len(text)
	for range strings.Count(shown[s.Releasable(shown):], "\n") {
		shownCut = lineStart(text, shownCut-1)
	}
	return min(cut, shownCut)
}

// matchEitherWay gives up what shows as nothing only where it hides something,
// since the model may write the text back to its file.
func (s *Scanner) matchEitherWay(input Input) (scanned string, matches []match, err error) {
	asItIs, err := s.matchInput(input, nil)
	if err != nil || !mayHide(input.Text) {
		return input.Text, asItIs, err
	}
	moved := slices.Clone(asItIs)
	shown := input
	shown.Text = asShown(input.Text, moved)
	if len(shown.Text) == len(input.Text) {
		return input.Text, asItIs, nil
	}
	visible := slices.DeleteFunc(moved, func(m match) bool { return m.len() == 0 })
	matches, err = s.matchInput(shown, visible)
	if err != nil {
		return input.Text, nil, err
	}
	sameValue := func(a, b match) bool { return a.of(input.Text) == b.of(shown.Text) && a.deny == b.deny }
	if len(matches) == 0 || slices.EqualFunc(asItIs, matches, sameValue) {
		return input.Text, asItIs, nil
	}
	return shown.Text, matches, nil
}

// matchInput returns the matches in a text, joined with those that are given.
func (s *Scanner) matchInput(input Input, given []match) ([]match, error) {
	r := s.newSearch(input.Text)
	r.matches = given
	r.maxMatches = input.MaxFindings
	r.sources = input.Sources
	r.matchField(input.Name)
	return r.run()
}
