package scan

import (
	"iter"
	"strings"

	"picket/internal/base/bulk"
)

// Two things can stand unseen in the middle of a token: a terminal's control
// sequences, such as the colours of grep --color, and every second byte of UTF-16.

const controlOpening = "\x1b["

func mayHide(text string) bool {
	return strings.Contains(text, controlOpening) || strings.Contains(text, "\x00")
}

// asShown leaves both out, and moves the matches, which are in order, to their new places.
func asShown(text string, matches []match) string {
	narrow := without(text, wideZeros(text), matches)
	return without(narrow, controlSequences(narrow), matches)
}

// wideZeros yields the zero bytes that alternate with other bytes.
func wideZeros(text string) iter.Seq[span] {
	return func(yield func(span) bool) {
		for i := range occurrences(text, "\x00") {
			followsOne := byteAt(text, i-2) == 0 && text[i-1] != 0
			leadsToOne := byteAt(text, i+2) == 0 && text[i+1] != 0
			if (followsOne || leadsToOne) && !yield(span{i, i + 1}) {
				return
			}
		}
	}
}

func controlSequences(text string) iter.Seq[span] {
	isParameter := func(c byte) bool { return '0' <= c && c <= '?' }
	isIntermediate := func(c byte) bool { return ' ' <= c && c <= '/' }
	isFinal := func(c byte) bool { return '@' <= c && c <= '~' }
	return func(yield func(span) bool) {
		for start := range occurrences(text, controlOpening) {
			last := skip(text, start+len(controlOpening), isParameter)
			last = skip(text, last, isIntermediate)
			if isFinal(byteAt(text, last)) && !yield(span{start, last + 1}) {
				return
			}
		}
	}
}

// without cuts gaps out of text, and moves the matches to their new places.
func without(text string, gaps iter.Seq[span], matches []match) string {
	var edges []*int
	for i := range matches {
		edges = append(edges, &matches[i].start, &matches[i].end)
	}
	var kept []byte
	done := 0
	keepUntil := func(end int) {
		for len(edges) > 0 && *edges[0] <= end {
			*edges[0] = len(kept) + max(0, *edges[0]-done)
			edges = edges[1:]
		}
		kept = append(kept, text[done:end]...)
	}
	for gap := range gaps {
		if done == 0 {
			kept = bulk.Make(len(text))
		}
		keepUntil(gap.start)
		done = gap.end
	}
	if done == 0 {
		return text
	}
	keepUntil(len(text))
	return bulk.String(kept)
}
