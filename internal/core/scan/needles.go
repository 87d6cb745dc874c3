package scan

import (
	"strings"
	"sync"
)

// Needles are found by reading gramSize bytes at every stride-th position of the
// text. Any minNeedle bytes take in one such gram.
const (
	minNeedle  = 12
	gramSize   = 8
	stride     = 4
	filterBits = 18
	gramMixer  = 0x9e3779b97f4a7c15
)

// A needle is exact text to find, of at least minNeedle bytes.
type needle struct {
	text string
	by   *identity
	part partial
}

// partial says when a part of a needle is a match too.
type partial int

const (
	wholeOnly   partial = iota
	wrappedPart         // a part that line breaks cut from the rest, as base64 and xxd do
)

// needles is a set of needles whose index is built on first use.
type needles struct {
	list  []needle
	index func() *gramIndex
}

type gramIndex struct {
	filter [1 << filterBits / 64]uint64
	places map[uint64][]gramPlace
}

type gramPlace struct{ needle, offset int32 }

func newNeedles(list []needle) *needles {
	return &needles{list, sync.OnceValue(func() *gramIndex {
		index := &gramIndex{places: map[uint64][]gramPlace{}}
		for i, n := range list {
			last := len(n.text) - gramSize
			if n.part == wholeOnly {
				last = stride - 1
			}
			for offset := range last + 1 {
				g := gramAt(n.text, offset)
				index.filter[filterSlot(g)/64] |= 1 << (filterSlot(g) % 64)
				index.places[g] = append(index.places[g], gramPlace{int32(i), int32(offset)})
			}
		}
		return index
	})}
}

func gramAt(text string, i int) uint64 {
	b := text[i : i+gramSize]
	return uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
		uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
}

func filterSlot(gram uint64) uint64 { return gram * gramMixer >> (64 - filterBits) }

func (r *search) matchNeedles(set *needles) {
	text := r.view.text
	index := set.index()
	for i := 0; i+gramSize <= len(text) && r.budget >= 0; i += stride {
		g := gramAt(text, i)
		if slot := filterSlot(g); index.filter[slot/64]&(1<<(slot%64)) == 0 {
			continue
		}
		for _, place := range index.places[g] {
			r.matchNeedle(&set.list[place.needle], int(place.offset), i)
		}
	}
	if r.streaming {
		for _, n := range set.list {
			r.holdUnfinished(n.text)
		}
	}
}

// matchNeedle widens a gram, at offset in the needle and at i in the view, as
// far as the two agree.
func (r *search) matchNeedle(n *needle, offset, i int) {
	text := r.view.text
	shift := i - offset
	r.budget--
	same := span{i, i + gramSize}
	for same.start > max(0, shift) && text[same.start-1] == n.text[same.start-1-shift] {
		same.start--
		if i-same.start == stride {
			return // the gram before this one has found the same
		}
	}
	for same.end < min(len(text), shift+len(n.text)) && text[same.end] == n.text[same.end-shift] {
		same.end++
	}
	r.budget -= same.len()
	ends := func(ofNeedle bool, beyond int) bool {
		return ofNeedle || n.part == wrappedPart && isBreak(byteAt(text, beyond))
	}
	if same.len() < minNeedle {
		return
	}
	if ends(same.start == shift, same.start-1) && ends(same.end == shift+len(n.text), same.end) {
		r.keepWhole(same)
		r.add(same, n.by)
	}
}

// holdUnfinished holds back the first lines of a value that has more.
func (r *search) holdUnfinished(value string) {
	for at := range occurrences(value, "\n") {
		if strings.HasSuffix(r.view.text, value[:at+1]) {
			r.holdFrom(len(r.view.text) - at - 1)
		}
	}
}
