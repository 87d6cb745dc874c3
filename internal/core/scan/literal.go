package scan

import (
	"strings"
	"unicode/utf8"
)

// These tell a secret from the code and the words that are assigned to the same names.

// An expression is a value without quotes, split after its first identifier.
type expression struct {
	text string
	head string // the identifier, without the operators before it
	rest string
	next byte // what follows the value
}

// isCode reports whether a value without quotes is an expression, not a literal.
func (a assignment) isCode(value string, next byte) bool {
	operand := strings.TrimLeft(value, "&*!@:([{+-")
	end := skip(operand, 0, isIdentifierByte)
	e := expression{text: value, head: operand[:end], rest: operand[end:], next: next}
	switch {
	case a.variable, e.head == value && looksRandom(value):
		return false
	case strings.HasPrefix(operand, "0x") && len(operand) <= len("0x")+16,
		consistsOf(value, isDigit) && a.rating != passwordName,
		strings.HasPrefix(value, "[]"),
		value[0] == '/' && strings.ContainsAny(value, `\^[`): // a regular expression
		return true
	case e.rest == "" || e.rest == "$":
		return a.isVariable(e)
	case !e.continues() || hasRandomPart(value):
		return false
	case a.rating == passwordName && !namesItsPurpose(value):
		return e.isClearlyCode()
	}
	isShortReceiver := len(e.head) <= 4 && e.rest[0] == '.' && strings.Contains(e.rest, "(")
	return isShortReceiver || readsAsName(e.head) || isWordy(value)
}

// isVariable judges a lone word. Only a password can be as plain as a variable's name is.
func (a assignment) isVariable(e expression) bool {
	if !readsAsName(e.head) {
		return false
	}
	endsArgument := isOneOf(e.next, ",)}") || e.next == ';' && !a.compact
	if a.rating != passwordName || endsArgument {
		return true
	}
	return e.head != e.text || count(e.head, isDigit) == 0 || namesItsPurpose(e.head)
}

// continues reports whether an operator or a bracket follows the identifier.
func (e expression) continues() bool {
	if isOneOf(e.rest[0], ".([{<,)};+") || hasAnyPrefix(e.rest, "->", "::", "??", "?.", "!.", "==", "!=", "||", "&&") {
		return true
	}
	isTernary := e.rest[0] == '?' && (e.next == ':' || strings.Contains(e.rest, ":"))
	isInnerAssignment := e.text[0] == '(' && isOneOf(e.rest[0], "=:")
	return isTernary || isInnerAssignment
}

// isClearlyCode asks for more than punctuation, as generated passwords have dots and plus signs too.
func (e expression) isClearlyCode() bool {
	if strings.ContainsAny(e.rest, "#%^~@") {
		return false
	}
	isCall := isOneOf(e.rest[0], "([") && isOneOf(e.text[len(e.text)-1], "([])")
	return isCall && readsAsName(e.head) || textureOf(e.text).isMostlyWords()
}

// isLiteralSecret reports whether text given to a name of this rating is likely a secret.
func isLiteralSecret(rating nameRating, value string) bool {
	if len(value) < rating.shortestValue() || strings.ContainsAny(value, " \t\r\n\x00") {
		return false
	}
	if isStockPassword(value) || !readsAsSecret(rating, value) {
		return false
	}
	return !isHarmless(value) && !isDescription(value)
}

// readsAsSecret reports whether a value is far enough from words for a name of this rating.
func readsAsSecret(rating nameRating, value string) bool {
	isPassword := rating == passwordName
	ascii := count(value, func(c byte) bool { return c < utf8.RuneSelf })
	alnum := count(value, isAlnum)
	isMostlySigns := alnum*2 < len(value)
	mayBeMostlySigns := isPassword && alnum >= 4 && ascii*2 >= len(value)
	if isMostlySigns && !mayBeMostlySigns {
		return false
	}
	isRandom := !isWordy(value) || looksRandom(value)
	switch {
	case rating == tokenName:
		hasTokenForm := ascii == len(value) && count(value, isLetter) > 0 && !isUUID(value)
		return isRandom && hasTokenForm
	case isRandom:
		return true
	case isPlainWords(value):
		return isPassword && isPassphrase(value)
	case isExample(value):
		return false
	}
	return isPassword || len(value) >= 16 || !strings.ContainsAny(value, "_-./:")
}

// isPassphrase is true of words that run together, or of many. A few are a label or a default.
func isPassphrase(words string) bool {
	if len(words) >= 11 && consistsOf(words, isLower) && !isExample(words) {
		return true
	}
	return len(words) >= 20 && !namesItsPurpose(words) && !strings.ContainsAny(words, "_.")
}
