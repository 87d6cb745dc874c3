package scan

import (
	"iter"
	"slices"

	"picket/internal/base/bulk"
)

// mask stands for a placeholder or a finding. No built-in detector takes it into a value.
const mask = '\x00'

// A view is a text in which each of some spans, the holes, is one mask byte.
type view struct {
	text  string
	holes []span // in the original, in order
	masks []int  // where each hole is in the view
}

func newView(original string, holes []span) view {
	if len(holes) == 0 {
		return view{text: original}
	}
	v := view{holes: holes, masks: make([]int, len(holes))}
	text := bulk.Make(len(original))
	done := 0
	for i, hole := range holes {
		text = append(text, original[done:hole.start]...)
		v.masks[i] = len(text)
		text = append(text, mask)
		done = hole.end
	}
	v.text = bulk.String(append(text, original[done:]...))
	return v
}

// withHoles returns holes and the spans of matches together, in order.
func withHoles(holes []span, matches []match) []span {
	all := make([]span, 0, len(holes)+len(matches))
	for _, m := range matches {
		for len(holes) > 0 && holes[0].start < m.start {
			all = append(all, holes[0])
			holes = holes[1:]
		}
		all = append(all, m.span)
	}
	return append(all, holes...)
}

// margin is how far from a changed line the built-in detectors can find something new.
const margin = 64 << 10

// withoutFarLines adds holes for the lines that are far from all matches, so that
// a few findings in a huge text do not cost a copy of it.
func withoutFarLines(original string, holes []span, matches []match) []span {
	var far []match
	kept := 0
	for _, m := range matches {
		if m.start-margin > kept {
			gap := span{kept, kept + lineStart(original[kept:], m.start-margin-kept)}
			far = append(far, match{span: gap})
		}
		if reach := min(len(original), m.end+margin); reach > kept {
			kept = min(len(original), lineEnd(original, reach)+1)
		}
	}
	far = append(far, match{span: span{kept, len(original)}})
	far = slices.DeleteFunc(far, func(gap match) bool { return gap.len() < margin })
	if len(far) == 0 {
		return holes
	}
	var joined []span
	for _, hole := range withHoles(holes, far) {
		if last := len(joined) - 1; last >= 0 && hole.start < joined[last].end {
			joined[last].end = max(joined[last].end, hole.end)
		} else {
			joined = append(joined, hole)
		}
	}
	return joined
}

// linesOf returns the lines in which matches have been masked, each with the line
// before it, where a value's name can stand.
func (v view) linesOf(matches []match) (lines []span) {
	var hole, done int
	for _, m := range matches {
		for v.holes[hole].end < m.end {
			hole++
		}
		at := v.masks[hole]
		if at < done {
			continue
		}
		start := max(done, lineStart(v.text, max(0, lineStart(v.text, at)-1)))
		if len(lines) == 0 || start > done {
			lines = append(lines, span{start: start})
		}
		done = lineEnd(v.text, at)
		lines[len(lines)-1].end = done
	}
	return lines
}

// original maps a position in the view to the original.
func (v view) original(i int) int {
	n, _ := slices.BinarySearch(v.masks, i)
	if n == 0 {
		return i
	}
	return v.holes[n-1].end + i - v.masks[n-1] - 1
}

// unmasked yields the parts of a span of the view that lie between masks, as
// spans of the original.
func (v view) unmasked(s span) iter.Seq[span] {
	return func(yield func(span) bool) {
		n, _ := slices.BinarySearch(v.masks, s.start)
		for ; s.start < s.end; n++ {
			end := s.end
			if n < len(v.masks) {
				end = min(end, v.masks[n])
			}
			if end > s.start && !yield(span{v.original(s.start), v.original(end)}) {
				return
			}
			s.start = end + 1
		}
	}
}
