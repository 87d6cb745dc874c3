package scan

import "strings"

const (
	maxName  = 96
	maxValue = 8 << 10
)

// An assignment gives a value to a name, in any of the languages that have both.
type assignment struct {
	rating     nameRating
	operator   byte // a space where only blanks, "is" or a parenthesis stand between the two
	compact    bool // NAME=value, as in a dotenv file, a URL or a connection string
	variable   bool // compact and in capitals, so not code
	startsLine bool
}

// judgeAssignment is given the end of a name, from its keyword on.
func judgeAssignment(text string, tail span) (span, bool) {
	if tail.len() > maxName {
		return tail, false
	}
	operator, valueStart := operatorAfter(text, tail.end)
	if valueStart == 0 {
		return tail, false
	}
	nameSpan := nameEndingAt(text, tail.end)
	name := nameSpan.of(text)
	before := byteAt(text, nameSpan.start-1)
	a := assignment{operator: operator, compact: operator == '=' && valueStart == tail.end+1}
	a.variable = a.compact && before != '.' && count(name, isLower) == 0
	switch {
	case operator == ' ' && !strings.HasPrefix(name, "--"), // --token VALUE
		operator == '>' && before != '<' && before != '.',              // <password>VALUE</password>
		operator == ',' && (count(name, isLower) > 0 || name == "PWD"), // define('DB_PASSWORD', 'VALUE')
		operator == ':' && before == '[' && name == "SECRET",
		operator == ':' && before == '/': // a URL's user, or a file name before grep's line number
		return tail, false
	}
	a.rating = rateNameAt(text, nameSpan, false)
	if a.rating == notSecret || inARN(text, nameSpan.start) {
		return tail, false
	}
	if start, ok := belowOperator(text, valueStart); ok && (operator == ':' || operator == '=') {
		below := assignment{rating: a.rating, operator: operator, startsLine: startsLine(text, nameSpan.start)}
		return below.judgeBelow(text, start)
	}
	value, ok := a.judgeValue(text, valueStart)
	if !ok {
		return value, false
	}
	isSpecificName := a.rating != passwordName && len(name) > len("secret")
	repeatsName := isSpecificName && strings.TrimRight(value.of(text), "0123456789") == name
	return value, !repeatsName && !isChecksumEntry(text, nameSpan, a.rating, value.of(text))
}

func (a assignment) judgeValue(text string, start int) (span, bool) {
	inElement := a.operator == '>'
	value, quoted := quotedValue(text, start)
	if !quoted && value.start > start && byteAt(text, value.start) == '+' { // "PASSWORD="+name
		return value, false
	}
	if !quoted {
		value = bareValue(text, value.start, inElement)
	}
	if inElement && !strings.HasPrefix(text[value.end:], "</") || !isLiteralSecret(a.rating, value.of(text)) {
		return value, false
	}
	if quoted || inElement {
		return value, true
	}
	return value, a.operator != ',' && !a.isCode(value.of(text), byteAt(text, value.end))
}

func isNameByte(c byte) bool { return isAlnum(c) || c == '_' || c == '-' }

func nameEndingAt(text string, end int) span {
	floor := max(0, end-maxName)
	start := floor + skipBack(text[floor:], end-floor, isNameByte)
	for start < end && isAlnum(text[start]) && !startsWord(text, start) {
		start++
	}
	return span{start, end}
}

// operatorAfter reads what joins the name that ends at i to a value. The start
// of the value is 0 if nothing does.
func operatorAfter(text string, i int) (operator byte, valueStart int) {
	nameEnd := i
	if quote := skip(text, i, isBackslash); isQuote(byteAt(text, quote)) {
		i = quote + 1
	}
	quoted := i > nameEnd
	if byteAt(text, i) == ']' {
		i++
	}
	if strings.HasPrefix(text[i:], "**") { // Markdown's bold
		i += 2
	}
	i = skip(text, i, isBlank)
	if next := afterStringType(text, i); next > i {
		i = next
	}
	operator = byteAt(text, i)
	next := byteAt(text, i+1)
	switch {
	case operator == ':' && next == '=', operator == '=' && next == '>', operator == '?' && next == '=':
		operator = '='
		i += 2
	case operator == ':' && strings.HasPrefix(text[i+1:], "** "):
		i += 3
	case i > nameEnd && hasAnyPrefix(text[i:], "|| ", "?? "): // a variable's default
		operator = ','
		i += 2
	case operator == next && !isAlnum(operator):
		return 0, 0
	case operator == '=', operator == ':', operator == ',' && quoted, operator == '>' && i == nameEnd:
		i++
	case isBlank(byteAt(text, nameEnd)) && operator != '-':
		operator = ' '
	default:
		return 0, 0
	}
	// Text pasted from a page has spaces that do not break.
	const noBreakSpace = "\u00a0"
	for i = skip(text, i, isBlank); strings.HasPrefix(text[i:], noBreakSpace); {
		i = skip(text, i+len(noBreakSpace), isBlank)
	}
	return operator, i
}

// afterStringType skips the type in `password: string = ...` and its likes.
func afterStringType(text string, i int) int {
	start := i
	if byteAt(text, start) == ':' {
		start = skip(text, start+1, isBlank)
	}
	if byteAt(text, start) == '&' {
		start++
	}
	end := skip(text, start, isLetter)
	if name := text[start:end]; name == "str" || name == "string" || name == "String" {
		end = skip(text, end, isBlank)
		if byteAt(text, end) == '=' {
			return end
		}
	}
	return i
}

// quotedValue reads a string literal at i. Its quotes may be escaped, as they are
// inside JSON. If none ends on the line, the span starts where a bare value would.
func quotedValue(text string, i int) (span, bool) {
	if isQuote(byteAt(text, i+1)) && isOneOf(byteAt(text, i), "br@") { // a prefix, as in Python and C#
		i++
	}
	opening := skip(text, i, isBackslash)
	quote := byteAt(text, opening)
	depth := opening - i
	if !isQuote(quote) {
		return span{i, i}, false
	}
	start := opening + 1
	if depth == 0 && byteAt(text, start) == quote && byteAt(text, start+1) == quote {
		start += 2
	}
	backslashes := 0
	for end := start; end < start+maxValue && !isBreak(byteAt(text, end)); end++ {
		// Each level of escaping doubles the backslashes and adds one before a quote.
		if text[end] == quote && backslashes%(2*depth+2) == depth {
			return span{start, end - depth}, true
		}
		backslashes++
		if text[end] != '\\' {
			backslashes = 0
		}
	}
	return span{start, start}, false
}

// bareValue reads a value without quotes, up to a space or the next assignment.
func bareValue(text string, start int, inElement bool) span {
	end := start
	limit := min(len(text), start+maxValue)
	for end < limit && (isAlnum(text[end]) || !endsBareValue(text, span{start, end}, inElement)) {
		end++
	}
	if inElement {
		return span{start, end}
	}
	value := text[start:end]
	// What closes the surrounding code or sentence is no part of the value.
	closers := ",;."
	if !strings.ContainsAny(value, "([{") {
		closers += ")]}"
	}
	return span{start, start + len(strings.TrimRight(value, closers))}
}

// endsBareValue reports whether the sign after what has been read of a value is no part of it.
func endsBareValue(text string, read span, inElement bool) bool {
	c := text[read.end]
	next := byteAt(text, read.end+1)
	switch c {
	case ']': // a link in Markdown
		return next == '('
	case '<':
		return inElement || next == '/'
	case '\\':
		endsString := isQuote(next) || isBreak(next)
		return endsString || next == '\\' || isEscapedSpace(text, read.end)
	case ';', '&', ',':
		nameEnd := skip(text, read.end+1, isIDByte)
		return nameEnd > read.end+1 && isOneOf(byteAt(text, nameEnd), "=:")
	case '=', ':':
		rest := text[read.start:]
		return next != '=' && rateName(nameEndingAt(rest, read.len()).of(rest)) != notSecret
	}
	return c <= ' ' || isQuote(c)
}
