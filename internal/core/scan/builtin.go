package scan

import (
	"slices"
	"strings"
	"sync"
)

const (
	secretsSet  = "secrets"
	personalSet = "personal"
	exampleSet  = "example"

	privateKeyID = "private-key"
	// KnownValueID is the detector of values from the environment and dotenv files.
	KnownValueID = "known-value"
)

// Sets returns the names of the built-in sets of detectors.
func Sets() []string { return []string{secretsSet, personalSet, exampleSet} }

// BuiltinIDs returns the sorted ids of all built-in detectors.
func BuiltinIDs() []string { return slices.Clone(builtinIDs()) }

var builtinIDs = sync.OnceValue(func() []string {
	ids := []string{privateKeyID, KnownValueID, DotenvValueID}
	for _, b := range catalogue() {
		ids = append(ids, b.id)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
})

// A rank decides which detector names a value that several match. The lowest wins.
type rank int

const (
	rankCustom rank = iota
	rankExample
	rankFormat
	rankLooseFormat
	rankKnown
	rankContext
	rankAssignment
	rankDotenv
)

// An identity is what a detector passes on to its findings.
type identity struct {
	id    string
	deny  bool
	fixed string // the placeholder, if it is not a hash
	rank  rank
}

// A builtin is a detector whose matches lie within one line, though the values
// near them need not. It is tried only where the automaton has seen one of its keywords.
type builtin struct {
	identity
	set      string
	keywords []string // in any case; every match holds one
	lead     int      // how far before its keyword a match can start
	midWord  bool     // a match can start inside a word
	pattern  string   // see [shape]; the value is its group, or else all of it
	// judge has the last word on a match. It returns the value, or with false
	// the text that it read in vain. Nil accepts every match.
	judge func(text string, value span) (span, bool)
	// near looks for values around a match that the judge has turned down.
	near func(r *search, matched span)

	compileOnce sync.Once
	compiled    *shape
}

var catalogue = sync.OnceValue(func() []*builtin {
	return slices.Concat(credentialFormats(), contextDetectors(), personalDetectors(), exampleDetectors())
})

func (b *builtin) shape() *shape {
	b.compileOnce.Do(func() { b.compiled = compileShape(b.pattern) })
	return b.compiled
}

// isPrefixedFormat reports whether the detector finds a credential by the way it starts.
func (b *builtin) isPrefixedFormat() bool {
	return b.set == secretsSet && b.rank <= rankLooseFormat && b.lead == 0
}

// judgeValue makes a judge of a test that needs no context.
func judgeValue(accept func(value string) bool) func(string, span) (span, bool) {
	return func(text string, value span) (span, bool) { return value, accept(value.of(text)) }
}

// cutLine ends a long line in the output of Pi's grep. The start of a credential
// right before it is a finding, although it is too short to match.
const cutLine = "... [truncated]"

// matchBuiltin runs the built-in detectors over whole lines of the masked text.
func (r *search) matchBuiltin(lines span) {
	if len(r.builtin) == 0 {
		return
	}
	text := r.view.text[:lines.end]
	r.keywords().each(text, lines.start, func(detector, at int) bool {
		b := r.builtin[detector]
		// Like a regular expression, a detector resumes where its last match ended.
		resume := max(r.resume[detector], lines.start)
		start := at
		for start > max(at-b.lead, resume) && isLeadByte(text[start-1]) {
			start--
		}
		for ; start <= at && start >= resume; start++ {
			if !b.midWord && !startsWord(text, start) {
				continue
			}
			m := matcher{text: text}
			end, ok := m.match(b.shape(), start)
			r.budget -= m.work
			if ok {
				r.resume[detector] = end
				r.judge(b, m.value(span{start, end}))
				break
			}
			if end-start >= minNeedle && b.isPrefixedFormat() && strings.HasPrefix(text[end:], cutLine) {
				r.add(span{start, end}, &b.identity)
			}
		}
		return r.budget >= 0
	})
}

func (r *search) judge(b *builtin, matched span) {
	value := matched
	ok := true
	if b.judge != nil {
		value, ok = b.judge(r.view.text, matched)
		r.budget -= value.len()
	}
	if r.streaming && value.start == len(r.view.text) {
		r.holdFrom(matched.start)
	}
	if ok {
		r.keepWhole(span{matched.start, value.end})
		r.add(value, &b.identity)
	} else if b.near != nil {
		b.near(r, matched)
	}
}

func isLeadByte(c byte) bool { return isAlnum(c) || strings.IndexByte("_.%+-~", c) >= 0 }

// startsWord reports whether a word can start at i. The letters and digits of
// an escape (\n, \u003d, %3D, a terminal's colour) belong to no word.
func startsWord(text string, i int) bool {
	if i == 0 {
		return true
	}
	last := text[i-1]
	if !isAlnum(last) {
		if last == '[' || last == ';' {
			return !inColour(text, i)
		}
		return !isEscapedSpace(text, i-1)
	}
	switch {
	case i >= 2 && isEscapedSpace(text, i-2),
		byteAt(text, i-3) == '%' && isHex(text[i-2]) && isHex(last),
		i >= 6 && text[i-6] == '\\' && text[i-5] == 'u':
		return true
	case last == 'm' || last == 'K':
		return inColour(text, i-1)
	}
	return false
}

// inColour reports whether i is in a terminal's escape sequence, past its bracket.
func inColour(text string, i int) bool {
	const longest = 32
	before := text[max(0, i-longest):i]
	before = before[:skipBack(before, len(before), func(c byte) bool { return isDigit(c) || c == ';' })]
	return strings.HasSuffix(before, "\x1b[") || strings.HasSuffix(before, `\u001b[`)
}

// isEscapedSpace reports whether \n, \r or \t is spelt out at i.
func isEscapedSpace(text string, i int) bool {
	if text[i] != '\\' || i+1 == len(text) {
		return false
	}
	letter := text[i+1]
	return letter == 'n' || letter == 'r' || letter == 't'
}
