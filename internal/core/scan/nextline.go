package scan

import "strings"

// A name's value may stand on the line after it, where a formatter or YAML has put it.

// awaited is the answer of a judge that needs a line which the text lacks.
func awaited(text string) (span, bool) { return span{len(text), len(text)}, false }

// nextLine returns where the content of the next line starts, if the line ends
// at i or only a comment is left of it. That is past the mark of a diff. The line
// break may be spelt out, as in a JSON string.
func nextLine(text string, i int) (start int, ok bool) {
	const longestComment = 120
	i = skip(text, i, func(c byte) bool { return isBlank(c) || c == '\r' })
	if strings.HasPrefix(text[i:], "# ") {
		i = lineEnd(text[:min(len(text), i+longestComment)], i)
	}
	switch {
	case strings.HasPrefix(text[i:], "\n"):
		i++
	case strings.HasPrefix(text[i:], `\n`):
		i += 2
	default:
		return 0, false
	}
	if isSign(byteAt(text, i)) && isBlank(byteAt(text, i+1)) {
		i++
	}
	return skip(text, i, isBlank), true
}

// belowOperator is [nextLine] after an operator, which YAML's block sign or a bracket may follow.
func belowOperator(text string, i int) (start int, ok bool) {
	switch byteAt(text, i) {
	case '|', '>':
		i = skip(text, i+1, isSign)
	case '(':
		i++
	}
	return nextLine(text, i)
}

// judgeBelow judges a value that must have its line to itself.
func (a assignment) judgeBelow(text string, start int) (span, bool) {
	if start == len(text) {
		return awaited(text)
	}
	value, ok := a.judgeValue(text, start)
	quoted := isQuote(byteAt(text, value.end))
	rest := skip(text, value.end, func(c byte) bool { return isQuote(c) || isOneOf(c, ",;)") })
	rest = skip(text, rest, isBlank)
	alone := isBreak(byteAt(text, rest)) || hasAnyPrefix(text[rest:], "#", "//", `\n`)
	if !ok || !alone {
		return value, false
	}
	// Without quotes it must be YAML, and not the block under `if password:`.
	isUnderKey := a.operator == ':' && a.startsLine && isBlank(text[start-1])
	return value, quoted || isUnderKey && text[value.end-1] != ':'
}

func startsLine(text string, i int) bool {
	i = skipBack(text, i, isMargin)
	return isBreak(byteAt(text, i-1)) || strings.HasSuffix(text[:i], `\n`) || text[:i] == byteOrderMark
}
