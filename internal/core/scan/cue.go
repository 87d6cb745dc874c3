package scan

import "strings"

// A cue is a place in the text that announces a secret.
type cue struct {
	span
	rating  nameRating
	plural  bool
	unnamed bool // it is a call, a command or an address, and not the name of the secret
	inField bool // it is the content of a field called name or key
}

func cueAt(text string, tail span) cue {
	if tail.len() > maxName || strings.HasSuffix(tail.of(text), "--") {
		return cue{}
	}
	c := cue{span: nameEndingAt(text, tail.end)}
	c.rating = rateNameAt(text, c.span, true)
	if c.rating == notSecret && hasSuffixFold(c.of(text), "s") {
		c.plural = true
		c.rating = rateNameAt(text, span{c.start, c.end - 1}, true)
	}
	if c.rating == notSecret {
		return cue{}
	}
	before := text[:c.start]
	isClosingTag := strings.HasSuffix(before, "</")
	isPlaceholder := strings.HasSuffix(before, "[") && c.of(text) == "SECRET"
	// In token.Lookup("..."), what follows is the method's.
	hasMember := byteAt(text, c.end) == '.' && isLetter(byteAt(text, c.end+1))
	isReceiver := hasMember && c.rating <= tokenName && !c.isObject(text)
	isMarkup := isClosingTag || isPlaceholder
	if isMarkup || isReceiver || inARN(text, c.start) {
		return cue{}
	}
	return c
}

// isObject reports whether a cue names something that holds secrets and has an id of its own.
func (c cue) isObject(text string) bool {
	name := c.of(text)
	return hasSuffixFold(name, "credential") || hasSuffixFold(name, "credentials") || hasSuffixFold(name, "secrets")
}

// fits reports whether a cue is strong enough for a value that is often an id or a checksum.
func (c cue) fits(text string, value span, direct bool) bool {
	word := value.of(text)
	switch {
	case isChecksumEntry(text, c.span, c.rating, word):
		return false
	case c.rating >= secretName:
		return true
	case c.rating <= faintName && isCacheKey(word):
		return false
	case c.rating <= faintName && strings.ContainsAny(word, ".:"), c.rating == bareKey && isHexNumber(word):
		return false
	case isDigest(word):
		return direct && hasSuffixFold(c.of(text), "token")
	}
	return len(word) >= c.rating.shortestValue() && !isUUID(word)
}
