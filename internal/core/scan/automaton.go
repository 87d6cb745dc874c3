package scan

const (
	// Longer keywords are cut, which keeps the table in the processor's cache.
	// The detector's pattern checks the rest.
	maxKeyword = 6
	// Each step waits for a table lookup, so four lanes of text advance at once.
	laneSize = 1024
	// A row has a column for each byte that some keyword holds, and one for all others.
	rowSize = 64
	// States are offsets of rows, so their low bit is free to say that a keyword ends.
	endsKeyword = 1
)

// An automaton finds all keywords in one pass, in any case (Aho-Corasick).
type automaton struct {
	column [256]uint8
	next   [1 << 16]uint16 // full size, so that a lookup needs no bounds check
	ends   [][]keyword     // by row
}

type keyword struct{ detector, length int }

// A hit is a state in which a keyword ends, at an offset in a lane.
type hit struct{ offset, state uint16 }

func newAutomaton(detectors []*builtin) *automaton {
	a := &automaton{ends: make([][]keyword, 1)}
	columns := 1
	for index, d := range detectors {
		for _, word := range d.keywords {
			word = word[:min(len(word), maxKeyword)]
			state := 0
			for _, c := range []byte(word) {
				if a.column[c] == 0 {
					a.column[c] = uint8(columns)
					if isLetter(c) {
						a.column[c^0x20] = uint8(columns)
					}
					columns++
				}
				edge := &a.next[state+int(a.column[c])]
				if *edge == 0 {
					*edge = uint16(len(a.ends) * rowSize)
					a.ends = append(a.ends, nil)
				}
				state = int(*edge)
			}
			ends := &a.ends[state/rowSize]
			k := keyword{index, len(word)}
			if len(*ends) == 0 || (*ends)[len(*ends)-1] != k {
				*ends = append(*ends, k)
			}
		}
	}
	if columns >= rowSize || len(a.ends)*rowSize > len(a.next) {
		panic("scan: the built-in keywords outgrew the automaton's table")
	}
	a.link(columns)
	return a
}

// link turns the trie into an automaton: a missing edge leads where it would
// from the longest suffix that is also in the trie.
func (a *automaton) link(columns int) {
	type node struct{ state, suffix int }
	queue := append(make([]node, 0, len(a.ends)), node{})
	for i := 0; i < len(queue); i++ {
		n := queue[i]
		for c := range columns {
			child := int(a.next[n.state+c])
			suffix := 0
			if n.state != 0 {
				suffix = int(a.next[n.suffix+c])
			}
			if child == 0 {
				a.next[n.state+c] = uint16(suffix)
				continue
			}
			ends := &a.ends[child/rowSize]
			*ends = append(*ends, a.ends[suffix/rowSize]...)
			if len(*ends) > 0 {
				a.next[n.state+c] |= endsKeyword
			}
			queue = append(queue, node{child, suffix &^ endsKeyword})
		}
	}
}

func (a *automaton) step(state uint16, c byte) uint16 {
	return a.next[state&^endsKeyword+uint16(a.column[c])]
}

// each calls visit with the start of every keyword in text[from:], in the order
// of their ends, until visit returns false.
func (a *automaton) each(text string, from int, visit func(detector, at int) bool) {
	report := func(state uint16, last int) bool {
		for _, k := range a.ends[state/rowSize] {
			if !visit(k.detector, last+1-k.length) {
				return false
			}
		}
		return true
	}
	stateAt := func(i int) (state uint16) {
		for j := max(from, i-maxKeyword); j < i; j++ {
			state = a.step(state, text[j])
		}
		return state
	}
	i := from
	if len(text)-i >= 4*laneSize {
		var l lanes
		for len(text)-i >= 4*laneSize {
			block := text[i : i+4*laneSize]
			l.run(a, block, stateAt(i), stateAt(i+laneSize), stateAt(i+2*laneSize), stateAt(i+3*laneSize))
			for lane := range l.hits {
				for _, h := range l.hits[lane][:l.count[lane]] {
					if !report(h.state, i+int(h.offset)) {
						return
					}
				}
				i += laneSize
			}
		}
	}
	for state := stateAt(i); i < len(text); i++ {
		state = a.step(state, text[i])
		if state&endsKeyword != 0 && !report(state, i) {
			return
		}
	}
}

// lanes holds the hits in four neighbouring stretches of text.
type lanes struct {
	count [4]int
	hits  [4][laneSize]hit
}

func (l *lanes) run(a *automaton, text string, s0, s1, s2, s3 uint16) {
	l.count = [4]int{}
	text = text[:4*laneSize]
	for i := range laneSize {
		s0 = a.step(s0, text[i])
		s1 = a.step(s1, text[i+laneSize])
		s2 = a.step(s2, text[i+2*laneSize])
		s3 = a.step(s3, text[i+3*laneSize])
		if (s0|s1|s2|s3)&endsKeyword != 0 {
			l.note(0, i, s0)
			l.note(1, i, s1)
			l.note(2, i, s2)
			l.note(3, i, s3)
		}
	}
}

// note writes a hit in any case and keeps it if a keyword ends, which saves a branch.
func (l *lanes) note(lane, offset int, state uint16) {
	l.hits[lane][l.count[lane]&(laneSize-1)] = hit{uint16(offset), state}
	l.count[lane] += int(state & endsKeyword)
}
