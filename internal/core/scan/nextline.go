package scan

import "strings"

// A name's value may stand on the line after it, where a formatter or YAML has
// put it, or in a field of its own, as in a Kubernetes manifest. Nothing is read
// beyond that one line.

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
	if (byteAt(text, i) == '+' || byteAt(text, i) == '-') && isBlank(byteAt(text, i+1)) {
		i++
	}
	return skip(text, i, isBlank), true
}

// belowOperator is [nextLine] after an operator, which YAML's block sign or a bracket may follow.
func belowOperator(text string, i int) (start int, ok bool) {
	switch byteAt(text, i) {
	case '|', '>':
		i = skip(text, i+1, func(c byte) bool { return c == '-' || c == '+' })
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
	rest := skip(text, value.end, func(c byte) bool { return isQuote(c) || c == ',' || c == ';' || c == ')' })
	rest = skip(text, rest, isBlank)
	alone := isBreak(byteAt(text, rest)) || hasAnyPrefix(text[rest:], "#", "//", `\n`)
	// Without quotes it must be YAML, and not the block under `if password:`.
	return value, ok && alone && (quoted || a.operator == ':' && a.startsLine && isBlank(text[start-1]) && text[value.end-1] != ':')
}

func startsLine(text string, i int) bool {
	i = skipBack(text, i, func(c byte) bool { return isBlank(c) || isQuote(c) || c == '-' || c == '+' })
	return isBreak(byteAt(text, i-1)) || strings.HasSuffix(text[:i], `\n`) || text[:i] == byteOrderMark
}

// isNameField reports whether the text at i is the content of a field called name or key.
func isNameField(text string, i int) bool {
	isPadding := func(c byte) bool { return isBlank(c) || isQuote(c) || c == '\\' }
	operator := skipBack(text, i, isPadding) - 1
	if c := byteAt(text, operator); c != ':' && c != '=' {
		return false
	}
	end := skipBack(text, operator, isPadding)
	return hasSuffixFold(text[:end], "name") || hasSuffixFold(text[:end], "key")
}

// judgeValueField judges the field called value that follows the name which ends at i.
func (a assignment) judgeValueField(text string, i int) (span, bool) {
	skipPadding := func(i int) int {
		for c := byteAt(text, i); isBlank(c) || isQuote(c) || c == ',' || c == '\\' && byteAt(text, i+1) != 'n'; c = byteAt(text, i) {
			i++
		}
		return i
	}
	i = skipPadding(i)
	if start, ok := nextLine(text, i); ok {
		if start == len(text) {
			return awaited(text)
		}
		if i = skipPadding(start); !strings.EqualFold(text[i:skip(text, i, isLetter)], "value") {
			i = skipPadding(afterLineNumber(text, start))
		}
	}
	field := span{i, skip(text, i, isLetter)}
	if !hasSuffixFold(field.of(text), "value") {
		return span{}, false
	}
	operator, start := operatorAfter(text, field.end)
	if operator != ':' && operator != '=' {
		return span{}, false
	}
	a.operator = operator
	return a.judgeValue(text, start)
}

// afterLineNumber skips what grep -n or cat -n has put before a line.
func afterLineNumber(text string, i int) int {
	const longestPrefix = 256
	end := skip(text[:min(len(text), i+longestPrefix)], i, func(c byte) bool { return c > ' ' })
	if prefix := strings.TrimRight(text[i:end], ":-"); isDigit(byteAt(prefix, len(prefix)-1)) {
		return end
	}
	return i
}

func hasSuffixFold(text, suffix string) bool {
	return strings.EqualFold(text[max(0, len(text)-len(suffix)):], suffix)
}
