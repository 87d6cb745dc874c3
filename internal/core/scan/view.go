package scan

import (
	"iter"
	"slices"
	"strings"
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
	var text strings.Builder
	text.Grow(len(original))
	done := 0
	for i, hole := range holes {
		text.WriteString(original[done:hole.start])
		v.masks[i] = text.Len()
		text.WriteByte(mask)
		done = hole.end
	}
	text.WriteString(original[done:])
	v.text = text.String()
	return v
}

// masking returns a view with more holes, and the lines that they changed, each
// with the line before it, where a value's name can stand.
func (v view) masking(original string, matches []match) (view, []span) {
	holes := make([]span, 0, len(v.holes)+len(matches))
	fresh := make([]int, len(matches))
	old := v.holes
	for i, m := range matches {
		for len(old) > 0 && old[0].start < m.start {
			holes, old = append(holes, old[0]), old[1:]
		}
		fresh[i] = len(holes)
		holes = append(holes, m.span)
	}
	next := newView(original, append(holes, old...))
	var changed []span
	done := 0
	for _, hole := range fresh {
		if at := next.masks[hole]; at >= done {
			start := max(done, lineStart(next.text, max(0, lineStart(next.text, at)-1)))
			done = lineEnd(next.text, at)
			changed = append(changed, span{start, done})
		}
	}
	return next, changed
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
