package scan

import "strings"

// A reader steps through the words that follow a name, whatever the language.
type reader struct {
	text string
	gap  span // the blanks and punctuation before the word
	word span // empty at the end of a line
}

func readerAt(text string, i int) reader { return reader{text: text, word: span{i, i}} }

func isWordByte(c byte) bool { return isAlnum(c) || wordSigns[c] }

var wordSigns = [256]bool{
	'_': true, '-': true, '+': true, '/': true, '.': true, '~': true, '!': true,
	'@': true, '#': true, '$': true, '%': true, '^': true, '&': true, '*': true,
}

// next moves to the next word on the line, if there is one. A mask is a word.
func (r *reader) next() bool {
	const longestGap = 160
	text := r.text
	start := r.word.end
	limit := min(len(text), start+longestGap)
	i := start
	for i < limit && !isAlnum(text[i]) {
		if text[i] == mask || breakAt(text, i) > 0 {
			break
		}
		if isEscapedSpace(text, i) {
			i++
		}
		i++
	}
	r.gap = span{start, i}
	r.word = span{i, i}
	if i >= limit || breakAt(text, i) > 0 {
		return false
	}
	if text[i] == mask {
		r.word.end++
		return true
	}
	for r.word.start > start && isWordByte(text[r.word.start-1]) {
		r.word.start--
	}
	if strings.HasSuffix(text[:r.word.start+1], ":-") { // a variable's default
		r.word.start++
	}
	r.gap.end = r.word.start
	r.word.end = wordEnd(text, i)
	return true
}

// wordEnd takes in the padding of base64, and leaves out a full stop.
func wordEnd(text string, i int) int {
	end := skip(text[:min(len(text), i+longestRandom+1)], i, isWordByte)
	padded := end
	for padded < end+2 && byteAt(text, padded) == '=' {
		padded++
	}
	next := byteAt(text, padded)
	isPadding := padded > end && !isWordByte(next) && next != mask
	if isPadding && looksRandom(text[i:end]) {
		return padded
	}
	for end > i && text[end-1] == '.' {
		end--
	}
	return end
}

// breakAt returns the length of the line break at i, which may be spelt out as in a JSON string.
func breakAt(text string, i int) int {
	switch {
	case byteAt(text, i) == '\n' && i < len(text):
		return 1
	case byteAt(text, i) == '\\' && i+1 < len(text) && text[i+1] == 'n':
		return 2
	}
	return 0
}

// nextLine moves past the line break at which [reader.next] has stopped, if it stopped at one.
func (r *reader) nextLine() bool {
	n := breakAt(r.text, r.word.end)
	r.word = span{r.word.end + n, r.word.end + n}
	return n > 0
}

func (r *reader) atEnd() bool    { return r.word.start == len(r.text) }
func (r *reader) value() string  { return r.word.of(r.text) }
func (r *reader) before() string { return r.gap.of(r.text) }
func (r *reader) isMask() bool   { return r.word.len() == 1 && r.text[r.word.start] == mask }

func (r *reader) isQuoted() bool {
	return isQuote(byteAt(r.text, r.word.start-1)) && isQuote(byteAt(r.text, skip(r.text, r.word.end, isBackslash)))
}

// isGenerated reports whether the word is a generated value, and not a function, a field or part of a URL.
func (r *reader) isGenerated() bool {
	if r.word.len() < shortestRandom || r.gap.len() == 0 {
		return false
	}
	next := byteAt(r.text, r.word.end)
	inURL := byteAt(r.text, r.word.start-1) == ':' && strings.HasPrefix(r.value(), "//")
	namesCommit := strings.Contains(r.value(), "/") && strings.Contains(r.value(), "#") // owner/repository#commit
	isSymbol := isOneOf(next, "(=") || r.before() == "::"
	if isSymbol || inURL || namesCommit {
		return false
	}
	return isGenerated(r.value())
}

// operator returns the sign that makes the word the name of a field, or 0.
func (r *reader) operator() byte {
	i := skip(r.text, r.word.end, isBackslash)
	if isQuote(byteAt(r.text, i)) {
		i++
	}
	i = skip(r.text, i, isBlank)
	switch c := byteAt(r.text, i); {
	case c == '=' || c == ':' || c == '|':
		if byteAt(r.text, i+1) != c {
			return c
		}
	case byteAt(r.text, r.word.start-1) == '<' && r.text[r.word.start] != '/':
		return '>'
	}
	return 0
}

// indentAt counts the blanks and the marks of a list or a diff before the word at i.
func indentAt(text string, i int) int {
	return i - skipBack(text, i, isMargin)
}

// lineBefore returns what stands before i on its line, up to a limit.
func lineBefore(text string, i, limit int) string {
	text = text[max(0, i-limit):i]
	return text[lineStart(text, len(text)):]
}

func hasSuffixFold(text, suffix string) bool {
	start := len(text) - len(suffix)
	return start >= 0 && text[start]|0x20 == suffix[0]|0x20 && strings.EqualFold(text[start:], suffix)
}

// lastWordIn returns the last word of a name in lower case, or nothing if it is longer than the buffer.
func lastWordIn(name string, buffer *[16]byte) []byte {
	word := lastWord(name, len(name)).of(name)
	if len(word) > len(buffer) {
		return nil
	}
	for i := range len(word) {
		buffer[i] = word[i] | 0x20
	}
	return buffer[:len(word)]
}
