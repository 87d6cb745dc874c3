package scan

import (
	"math"
	"regexp/syntax"
	"unicode"
	"unicode/utf8"
)

// A shape is a built-in pattern, compiled to be matched on bytes at one position.
//
// It is several times faster than package regexp and can count its work, as it
// never gives back what a repetition or an alternative has taken. A built-in
// pattern must therefore be written so that giving back cannot help. The fuzz
// test holds every shape to its plain regular expression.
type shape struct {
	kind     shapeKind
	class    *[256]bool
	min, max int
	parts    []*shape
}

type shapeKind int

const (
	byteRun shapeKind = iota
	sequence
	choice
	repetition
	group
)

func compileShape(pattern string) *shape {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		panic("scan: built-in pattern: " + err.Error())
	}
	return shapeOf(re)
}

func shapeOf(re *syntax.Regexp) *shape {
	s := &shape{kind: sequence, min: 1, max: 1}
	for _, sub := range re.Sub {
		s.parts = append(s.parts, shapeOf(sub))
	}
	switch re.Op {
	case syntax.OpConcat, syntax.OpEmptyMatch:
	case syntax.OpAlternate:
		s.kind = choice
	case syntax.OpCapture:
		s.kind = group
	case syntax.OpCharClass:
		return oneRuneOf(re.Rune)
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			upper := r
			lower := r
			if re.Flags&syntax.FoldCase != 0 {
				upper = unicode.ToUpper(r)
				lower = unicode.ToLower(r)
			}
			s.parts = append(s.parts, oneByteOf(upper, upper, lower, lower))
		}
		if len(s.parts) == 1 {
			return s.parts[0]
		}
	case syntax.OpQuest:
		return repeat(s.parts[0], 0, 1)
	case syntax.OpStar:
		return repeat(s.parts[0], 0, -1)
	case syntax.OpPlus:
		return repeat(s.parts[0], 1, -1)
	case syntax.OpRepeat:
		return repeat(s.parts[0], re.Min, re.Max)
	default:
		panic("scan: built-in pattern uses " + re.Op.String())
	}
	return s
}

// oneRuneOf spells out the few runes beyond ASCII that a class names.
func oneRuneOf(ranges []rune) *shape {
	ascii := oneByteOf(ranges...)
	if last := ranges[len(ranges)-1]; last < utf8.RuneSelf || last == unicode.MaxRune {
		return ascii
	}
	either := &shape{kind: choice, parts: []*shape{ascii}}
	for i := 0; i < len(ranges); i += 2 {
		for r := max(ranges[i], utf8.RuneSelf); r <= ranges[i+1]; r++ {
			spelt := &shape{kind: sequence}
			for _, c := range utf8.AppendRune(nil, r) {
				only := &shape{kind: byteRun, class: new([256]bool), min: 1, max: 1}
				only.class[c] = true
				spelt.parts = append(spelt.parts, only)
			}
			either.parts = append(either.parts, spelt)
		}
	}
	return either
}

// oneByteOf takes pairs of first and last runes. A class that reaches the last
// rune, as a negated one does, takes every byte outside ASCII.
func oneByteOf(ranges ...rune) *shape {
	class := new([256]bool)
	for i := 0; i < len(ranges); i += 2 {
		last := min(ranges[i+1], utf8.RuneSelf-1)
		if ranges[i+1] == unicode.MaxRune {
			last = math.MaxUint8
		}
		for c := ranges[i]; c <= last; c++ {
			class[c] = true
		}
	}
	return &shape{kind: byteRun, class: class, min: 1, max: 1}
}

func repeat(part *shape, least, most int) *shape {
	if most < 0 {
		most = math.MaxInt32
	}
	if part.kind == byteRun && part.min == 1 && part.max == 1 {
		return &shape{kind: byteRun, class: part.class, min: least, max: most}
	}
	return &shape{kind: repetition, parts: []*shape{part}, min: least, max: most}
}

// A matcher is one attempt to match a shape.
type matcher struct {
	text    string
	work    int // bytes read
	group   span
	grouped bool
}

// value returns the group, or whole if the pattern has none.
func (m *matcher) value(whole span) span {
	if m.grouped {
		return m.group
	}
	return whole
}

// match returns the end of the match of s that starts at i, or where it failed.
func (m *matcher) match(s *shape, i int) (end int, ok bool) {
	end = i
	switch s.kind {
	case byteRun:
		for limit := i + min(s.max, len(m.text)-i); end < limit && s.class[m.text[end]]; {
			end++
		}
		m.work += end - i
		return end, end-i >= s.min
	case choice:
		for _, part := range s.parts {
			if end, ok = m.match(part, i); ok {
				break
			}
		}
		return end, ok
	case repetition:
		n := 0
		for ; n < s.max; n++ {
			next, ok := m.match(s.parts[0], end)
			if !ok {
				break
			}
			end = next
		}
		return end, n >= s.min
	default:
		for _, part := range s.parts {
			if end, ok = m.match(part, end); !ok {
				return end, false
			}
		}
		if s.kind == group {
			m.group = span{i, end}
			m.grouped = true
		}
		return end, true
	}
}
