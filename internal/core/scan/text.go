package scan

import (
	"iter"
	"slices"
	"strings"
)

const byteOrderMark = "\ufeff"

// A span is a range of bytes, with its end left out.
type span struct{ start, end int }

func (s span) of(text string) string { return text[s.start:s.end] }
func (s span) len() int              { return s.end - s.start }
func (s span) holds(i int) bool      { return s.start <= i && i < s.end }

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLower(c byte) bool  { return c-'a' < 26 }
func isUpper(c byte) bool  { return c-'A' < 26 }
func isLetter(c byte) bool { return isLower(c | 0x20) }
func isAlnum(c byte) bool  { return isLetter(c) || isDigit(c) }
func isHex(c byte) bool    { return isDigit(c) || (c|0x20)-'a' < 6 }
func isBlank(c byte) bool  { return c == ' ' || c == '\t' }
func isQuote(c byte) bool  { return c == '"' || c == '\'' || c == '`' }
func isBreak(c byte) bool  { return c == '\n' || c == '\r' }

func isBackslash(c byte) bool      { return c == '\\' }
func isSign(c byte) bool           { return c == '+' || c == '-' }
func isIdentifierByte(c byte) bool { return isAlnum(c) || c == '_' }

// isMargin is true of what may stand before a line's first word: blanks, a quote, the mark of a list or a diff.
func isMargin(c byte) bool { return isBlank(c) || isQuote(c) || isSign(c) }

func isOneOf(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

// byteAt returns text[i], and a line break beyond either end.
func byteAt(text string, i int) byte {
	if i < 0 || i >= len(text) {
		return '\n'
	}
	return text[i]
}

// skip returns the end of the run of bytes in class that starts at i.
func skip(text string, i int, class func(byte) bool) int {
	for i < len(text) && class(text[i]) {
		i++
	}
	return i
}

// skipBack returns the start of the run of bytes in class that ends at i.
func skipBack(text string, i int, class func(byte) bool) int {
	for i > 0 && class(text[i-1]) {
		i--
	}
	return i
}

func count(text string, class func(byte) bool) int {
	n := 0
	for i := range len(text) {
		if class(text[i]) {
			n++
		}
	}
	return n
}

func consistsOf(text string, class func(byte) bool) bool { return skip(text, 0, class) == len(text) }

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// hasAnyPrefix takes no empty prefix. It looks at the first byte first, which settles most.
func hasAnyPrefix(text string, prefixes ...string) bool {
	first := byteAt(text, 0)
	for _, prefix := range prefixes {
		if prefix[0] == first && strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

func lineStart(text string, i int) int { return strings.LastIndexByte(text[:i], '\n') + 1 }

// lineEnd returns the position of the first line feed from i, or the end of text.
func lineEnd(text string, i int) int {
	if n := strings.IndexByte(text[i:], '\n'); n >= 0 {
		return i + n
	}
	return len(text)
}

// occurrences yields the positions of word in text, without overlap.
func occurrences(text, word string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for from := 0; ; {
			n := strings.Index(text[from:], word)
			if n < 0 || !yield(from+n) {
				return
			}
			from += n + len(word)
		}
	}
}

func toLF(text string) string   { return strings.ReplaceAll(text, "\r\n", "\n") }
func toCRLF(text string) string { return strings.ReplaceAll(toLF(text), "\n", "\r\n") }
