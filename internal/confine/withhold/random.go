package withhold

import (
	"slices"
	"strings"
	"unicode"
)

const (
	shortestToken = 16
	// shortestStretch is longer than any part of a UUID, which more often names a feed than opens it.
	shortestStretch = 13
	// shortestWord is the least that the words of a name have on average.
	shortestWord = 3.5
)

// looksRandom reports whether a text is one token that no person would have chosen as a name.
func looksRandom(text string) bool {
	isForeign := func(r rune) bool { return r > unicode.MaxASCII || !isAlphanumeric(r) && !isJoiner(r) }
	if len(text) < shortestToken || strings.ContainsFunc(text, isForeign) {
		return false
	}
	return slices.ContainsFunc(strings.FieldsFunc(text, isJoiner), isRandomStretch)
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func isJoiner(r rune) bool { return strings.ContainsRune("-_.=+", r) }

func isRandomStretch(stretch string) bool {
	if len(stretch) < shortestStretch {
		return false
	}
	isBase32 := stretch == strings.ToUpper(stretch) && strings.ContainsFunc(stretch, unicode.IsLetter)
	isHex := strings.Trim(stretch, "0123456789abcdef") == "" && strings.ContainsFunc(stretch, unicode.IsLetter)
	return isBase32 || isHex || float64(len(stretch))/float64(countWords(stretch)) < shortestWord
}

// countWords counts the numbers, and the words as camel case has them.
func countWords(stretch string) int {
	words := 1
	for i := 1; i < len(stretch); i++ {
		before := rune(stretch[i-1])
		here := rune(stretch[i])
		if unicode.IsUpper(here) || unicode.IsDigit(here) != unicode.IsDigit(before) {
			words++
		}
	}
	return words
}
