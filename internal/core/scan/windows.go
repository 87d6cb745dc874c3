package scan

import (
	"math/bits"
	"strings"
)

// A fragment is compared with the findings of its source window by window. Equal
// windows share one entry, so that many tokens with one prefix cost no more than others.
const windowSize = minNeedle

// matchWindows adds each run of windows that also stand in a finding of the source.
// It need not look inside own, the matches that the text has by itself.
func (r *search) matchWindows(source *Source, own []match) {
	starts := r.openWindows(source, own)
	if len(starts) == 0 {
		return
	}
	table := newWindowTable(r.text, starts)
	for i, m := range source.matches {
		for line := range strings.Lines(m.of(source.text)) {
			table.mark(strings.TrimSpace(line), i)
		}
	}
	var run span
	var by match
	for _, start := range starts {
		window := span{int(start), int(start) + windowSize}
		marked := table.find(window.of(r.text)).match
		if marked == 0 {
			continue
		}
		next := source.matches[marked-1]
		continuesRun := window.start < run.end && next.identity == by.identity && next.known == by.known
		if !continuesRun {
			r.addRun(run, by)
			run.start = window.start
			by = next
		}
		run.end = window.end
	}
	r.addRun(run, by)
}

func (r *search) addRun(run span, of match) {
	if run.len() > 0 && !r.allows(run.of(r.text)) {
		r.addPart(run, of)
	}
}

// openWindows returns the starts of the windows that a finding of the source could
// hold, and that are not hidden already. Most text has few of them.
func (r *search) openWindows(source *Source, own []match) (starts []int32) {
	holes := r.view.holes
	var runStart, hiddenUntil int
	for i := 0; i < len(r.text); i++ {
		if len(holes) > 0 && holes[0].start == i {
			runStart = holes[0].end
			holes = holes[1:]
		}
		if !source.alphabet[r.text[i]] {
			runStart = max(runStart, i+1)
		}
		start := i + 1 - windowSize
		if start < runStart {
			continue
		}
		for len(own) > 0 && own[0].start <= start {
			hiddenUntil = max(hiddenUntil, own[0].end)
			own = own[1:]
		}
		if i >= hiddenUntil {
			starts = append(starts, int32(start))
		}
	}
	return starts
}

// A windowTable is a hash table of windows of one text. A map would take ten times the time.
type windowTable struct {
	text  string
	slots []windowSlot
	shift int
}

type windowSlot struct {
	end   int32 // of the window in the text; 0 if the slot is free
	match int32 // the first match of the source that holds it, counted from 1
}

func newWindowTable(text string, starts []int32) *windowTable {
	// A table that is mostly free turns most of the source's windows away at once.
	const leastBits = 15
	size := max(leastBits, bits.Len(uint(2*len(starts))))
	table := &windowTable{text: text, slots: make([]windowSlot, 1<<size), shift: 64 - size}
	for _, start := range starts {
		end := start + windowSize
		table.find(text[start:end]).end = end
	}
	return table
}

// find returns the slot of a window, or the free one where it belongs.
func (t *windowTable) find(window string) *windowSlot {
	hash := (gramAt(window, 0)*gramMixer + gramAt(window, windowSize-gramSize)) * gramMixer
	for i := int(hash >> t.shift); ; i = (i + 1) & (len(t.slots) - 1) {
		slot := &t.slots[i]
		if slot.end == 0 || t.text[slot.end-windowSize:slot.end] == window {
			return slot
		}
	}
}

// mark notes the windows that stand in line, which is part of the source's match with that index.
func (t *windowTable) mark(line string, index int) {
	for end := windowSize; end <= len(line); end++ {
		slot := t.find(line[end-windowSize : end])
		if slot.end != 0 && slot.match == 0 {
			slot.match = int32(index + 1)
		}
	}
}
