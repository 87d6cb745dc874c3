package scan

import (
	"iter"
	"slices"

	"picket/internal/bulk"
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
	text, done := bulk.Make(len(original)), 0
	for i, hole := range holes {
		text = append(text, original[done:hole.start]...)
		v.masks[i] = len(text)
		text = append(text, mask)
		done = hole.end
	}
	v.text = bulk.String(append(text, original[done:]...))
	return v
}

// mask adds holes, and returns the lines that they changed, each with the line
// before it, where a value's name can stand.
func (v *view) mask(original string, matches []match) (changed []span) {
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
	v.text = "" // so that a huge text is not held once more
	*v = newView(original, append(holes, old...))
	done := 0
	for _, hole := range fresh {
		at := v.masks[hole]
		if at < done {
			continue
		}
		start := max(done, lineStart(v.text, max(0, lineStart(v.text, at)-1)))
		if len(changed) == 0 || start > done {
			changed = append(changed, span{start: start})
		}
		done = lineEnd(v.text, at)
		changed[len(changed)-1].end = done
	}
	return changed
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
