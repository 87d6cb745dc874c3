package scan

// A texture counts the pieces of a text, which is split at punctuation, at
// digits and where camel case starts a word.
type texture struct {
	words, wordBytes   int // pieces that could be spoken
	scraps, scrapBytes int // other letters, and numbers
}

func textureOf(text string) texture {
	var t texture
	for i := 0; i < len(text); {
		start := i
		switch c := text[i]; {
		case isDigit(c):
			i = skip(text, i, isDigit)
		case isUpper(c) && !isLower(byteAt(text, i+1)):
			i = skip(text, i, isUpper)
			if isLower(byteAt(text, i)) { // the last capital starts the next word
				i--
			}
		case isLetter(c):
			i = skip(text, i+1, isLower)
		default:
			i++
			continue
		}
		standsAlone := !isAlnum(byteAt(text, start-1)) && !isAlnum(byteAt(text, i))
		piece := text[start:i]
		isAbbreviation := 2 <= len(piece) && len(piece) <= 4 && isLetter(piece[0])
		if standsAlone && isAbbreviation || isSpeakable(piece) {
			t.words++
			t.wordBytes += len(piece)
		} else {
			t.scraps++
			t.scrapBytes += len(piece)
		}
	}
	return t
}

func (t texture) isMostlyWords() bool { return t.wordBytes >= 2*t.scrapBytes }

func isSpeakable(piece string) bool {
	var vowels, consonants int
	for i := range len(piece) {
		switch piece[i] | 0x20 {
		case 'a', 'e', 'i', 'o', 'u', 'y':
			vowels++
			consonants = 0
		default:
			consonants++
			if consonants > 4 {
				return false
			}
		}
	}
	return len(piece) >= 3 && len(piece) <= 20 && vowels*7 >= len(piece)
}

// isWordy reports whether text is mostly words, as names are and random text is not.
func isWordy(text string) bool {
	t := textureOf(text)
	hasOneShortScrap := t.words > 0 && t.scraps == 1 && t.scrapBytes <= 4
	hasFewScraps := t.isMostlyWords() && t.scraps <= max(2, t.words*2/3)
	return hasOneShortScrap || hasFewScraps
}

// readsAsName is a more lenient [isWordy], for places where a name is likelier
// than a secret: pkcs8Key, x509Cert and sha256 are names.
func readsAsName(text string) bool {
	t := textureOf(text)
	size := t.wordBytes + t.scrapBytes
	if size >= 20 {
		return t.isMostlyWords() && t.words >= 2 && t.scraps <= t.words+1
	}
	return t.scraps <= 2 || t.scraps <= 3 && t.wordBytes >= t.scrapBytes
}

// isPlainWords reports whether text is words and nothing else.
func isPlainWords(text string) bool {
	return isWordy(text) && consistsOf(text, func(c byte) bool { return isLetter(c) || isOneOf(c, " _-.,:/") })
}

// hasRandomPart reports whether text holds 16 or more letters and digits in a row that are no words.
func hasRandomPart(text string) bool {
	for i := 0; i < len(text); i++ {
		start := i
		i = skip(text, i, isAlnum)
		if part := text[start:i]; len(part) >= 16 && !isWordy(part) && !readsAsName(part) {
			return true
		}
	}
	return false
}
