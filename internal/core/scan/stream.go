package scan

import (
	"math"
	"slices"
)

// Releasable returns how long a prefix of unfinished text can be redacted and
// released now. It is whole lines, and stops before anything that more text
// could turn into a finding. The caller keeps the rest, puts it before the next
// chunk, and redacts what is left when the stream ends. The pieces then hide all
// that redacting the whole would.
//
// Nothing is releasable of a text that is past the work budget.
func (s *Scanner) Releasable(text string) int {
	text = text[:lineStart(text, len(text))]
	cut := s.settledLines(text)
	if !s.spansLines() {
		return cut
	}
	// What is held may yet shrink to a placeholder, and so complete a match of a
	// user's pattern that is unfinished at the cut.
	const attempts = 8
	for range attempts {
		if cut == len(text) {
			return cut
		}
		text = text[:cut]
		cut = s.settledLines(text)
	}
	return 0
}

// spansLines reports whether a user's pattern can match across lines.
func (d *detectors) spansLines() bool {
	return slices.ContainsFunc(d.custom, func(c *custom) bool { return c.program != nil })
}

// settledLines returns the last start of a line that is inside no finding, whole or unfinished.
func (s *Scanner) settledLines(text string) int {
	if text == "" {
		return 0
	}
	cut, _ := s.newSearch(text).settle()
	return cut
}

// settle runs a search of unfinished text. It returns what [Scanner.settledLines] does, and all the matches.
func (r *search) settle() (cut int, matches []match) {
	r.streaming = true
	matches, err := r.run()
	if err != nil {
		return 0, nil
	}
	cut = len(r.text)
	slices.SortFunc(r.unbreakable, func(a, b span) int { return b.end - a.end })
	for _, whole := range r.unbreakable {
		if whole.start < cut && cut < whole.end {
			cut = lineStart(r.text, whole.start)
		}
	}
	return cut, matches
}

// keepWhole tells a stream not to cut a span of the view.
func (r *search) keepWhole(s span) {
	if r.streaming {
		r.unbreakable = append(r.unbreakable, span{r.view.original(s.start), r.view.original(s.end)})
	}
}

// holdFrom tells a stream that a finding may start at i in the view and end in text to come.
func (r *search) holdFrom(i int) {
	r.unbreakable = append(r.unbreakable, span{r.view.original(i), math.MaxInt})
}
