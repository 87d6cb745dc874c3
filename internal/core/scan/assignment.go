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
	name, before := nameSpan.of(text), byteAt(text, nameSpan.start-1)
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
	if a.rating = rateNameAt(text, nameSpan, false); a.rating == notSecret || inARN(text, nameSpan.start) {
		return tail, false
	}
	if start, ok := belowOperator(text, valueStart); ok && (operator == ':' || operator == '=') {
		a.compact, a.variable, a.startsLine = false, false, startsLine(text, nameSpan.start)
		return a.judgeBelow(text, start)
	}
	value, ok := a.judgeValue(text, valueStart)
	if !ok {
		return value, false
	}
	repeatsName := a.rating != passwordName && len(name) > len("secret") && strings.TrimRight(value.of(text), "0123456789") == name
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
	return value, quoted || inElement || a.operator != ',' && !a.isCode(value.of(text), byteAt(text, value.end))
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
	operator, next := byteAt(text, i), byteAt(text, i+1)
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
		if end = skip(text, end, isBlank); byteAt(text, end) == '=' {
			return end
		}
	}
	return i
}

func isBackslash(c byte) bool { return c == '\\' }

// quotedValue reads a string literal at i. Its quotes may be escaped, as they are
// inside JSON. If none ends on the line, the span starts where a bare value would.
func quotedValue(text string, i int) (span, bool) {
	if c := byteAt(text, i); (c == 'b' || c == 'r' || c == '@') && isQuote(byteAt(text, i+1)) {
		i++
	}
	opening := skip(text, i, isBackslash)
	quote, depth := byteAt(text, opening), opening-i
	if !isQuote(quote) {
		return span{i, i}, false
	}
	start := opening + 1
	if depth == 0 && byteAt(text, start) == quote && byteAt(text, start+1) == quote {
		start += 2
	}
	for end, backslashes := start, 0; end < start+maxValue && !isBreak(byteAt(text, end)); end++ {
		// Each level of escaping doubles the backslashes and adds one before a quote.
		if text[end] == quote && backslashes%(2*depth+2) == depth {
			return span{start, end - depth}, true
		}
		if backslashes++; text[end] != '\\' {
			backslashes = 0
		}
	}
	return span{start, start}, false
}

// bareValue reads a value without quotes, up to a space or the next assignment.
func bareValue(text string, start int, inElement bool) span {
	end := start
scan:
	for ; end < min(len(text), start+maxValue); end++ {
		switch c := text[end]; {
		case isAlnum(c):
		case c <= ' ' || isQuote(c) || c == ']' && byteAt(text, end+1) == '(' || c == '<' && (inElement || byteAt(text, end+1) == '/'):
			break scan
		case c == '\\':
			if next := byteAt(text, end+1); isEscapedSpace(text, end) || isQuote(next) || next == '\\' || isBreak(next) {
				break scan
			}
		case c == ';' || c == '&' || c == ',':
			after := skip(text, end+1, isIDByte)
			if after > end+1 && (byteAt(text, after) == '=' || byteAt(text, after) == ':') {
				break scan
			}
		case c == '=' || c == ':':
			if byteAt(text, end+1) != '=' && rateName(nameEndingAt(text[start:], end-start).of(text[start:])) != notSecret {
				break scan
			}
		}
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

// isCode reports whether a value without quotes is an expression, not a literal.
func (a assignment) isCode(value string, next byte) bool {
	operand := strings.TrimLeft(value, "&*!@:([{+-")
	end := skip(operand, 0, func(c byte) bool { return isAlnum(c) || c == '_' })
	head, rest := operand[:end], operand[end:]
	switch {
	case a.variable, rest == "" && head == value && looksRandom(value):
		return false
	case strings.HasPrefix(operand, "0x") && len(operand) <= len("0x")+16,
		count(value, isDigit) == len(value) && a.rating != passwordName,
		strings.HasPrefix(value, "[]"),
		value[0] == '/' && strings.ContainsAny(value, `\^[`): // a regular expression
		return true
	case rest == "" || rest == "$":
		// A lone word: only a password can be as plain as a variable's name is.
		endsArgument := next == ',' || next == ')' || next == '}' || next == ';' && !a.compact
		return readsAsName(head) && (a.rating != passwordName || endsArgument || head != value || count(head, isDigit) == 0 || namesItsPurpose(head))
	}
	continues := hasAnyPrefix(rest, ".", "(", "[", "{", "<", "->", "::", "??", "?.", "!.", "==", "!=", ",", ")", "}", ";", "||", "&&", "+") ||
		rest[0] == '?' && (next == ':' || strings.Contains(rest, ":")) || value[0] == '(' && (rest[0] == '=' || rest[0] == ':')
	if !continues || hasRandomPart(value) {
		return false
	}
	if a.rating == passwordName && !namesItsPurpose(value) {
		// Generated passwords have dots and plus signs too.
		t := textureOf(value)
		isCall := (rest[0] == '(' || rest[0] == '[') && strings.ContainsAny(value[len(value)-1:], "([])")
		return !strings.ContainsAny(rest, "#%^~@") && (isCall && readsAsName(head) || t.wordBytes >= 2*t.scrapBytes)
	}
	return readsAsName(head) || isWordy(value) || len(head) <= 4 && rest[0] == '.' && strings.Contains(rest, "(")
}

// isLiteralSecret reports whether text given to a name of this rating is likely a secret.
func isLiteralSecret(rating nameRating, value string) bool {
	if len(value) < rating.shortestValue() || strings.ContainsAny(value, " \t\r\n\x00") {
		return false
	}
	if isStockPassword(value) || !readsAsSecret(rating, value) {
		return false
	}
	return !isStandIn(value) && !isLocation(value) && !isPublicValue(value) && !isDescription(value)
}

// readsAsSecret reports whether a value is far enough from words for a name of this rating.
func readsAsSecret(rating nameRating, value string) bool {
	ascii := count(value, func(c byte) bool { return c < 0x80 })
	if count(value, isAlnum)*2 < len(value) && (rating != passwordName || count(value, isAlnum) < 4 || ascii*2 < len(value)) {
		return false
	}
	switch {
	case rating == tokenName:
		return (!isWordy(value) || looksRandom(value)) && !isUUID(value) && count(value, isLetter) > 0 && ascii == len(value)
	case !isWordy(value), looksRandom(value):
		return true
	case isPlainWords(value):
		// Words run together, or many of them, are a password; a few are a label or a default.
		runTogether := len(value) >= 11 && count(value, isLower) == len(value) && !isExample(value)
		return rating == passwordName && (runTogether || len(value) >= 20 && !namesItsPurpose(value) && !strings.ContainsAny(value, "_."))
	}
	return !isExample(value) && (rating == passwordName || len(value) >= 16 || !strings.ContainsAny(value, "_-./:"))
}
