package scan

import "strings"

const (
	shortestRandom = 12
	longestRandom  = 512
	// Shorter hex is the id of a commit, an image or a span.
	shortestRandomHex = 20
)

// followers lists, for each letter from a to z, the letters that commonly follow it in a word.
// Random text has one of the other pairs at every second place, and a name at one in forty.
var followers = [26]string{
	"bcdfgiklmnprstuvwxy", "aceijlorsuy", "aceghiklorstuy", "abdegilnorsuy", "abcdefgilmnopqrstuvwxy", "aefilortuy",
	"aeghilnorsu", "aeimortu", "abcdefglmnoprstvxz", "aeosu", "aegisu", "adeilostuvy", "abeimopstu",
	"acdefgiklnopstuvy", "abcdfgiklmnoprstuvwx", "adehikloprstuwy", "lu", "acdefgiklmnoprstuvy", "aceghiklopstuwy",
	"acdehilmoprstuy", "abcdefgilmnoprst", "aeio", "adehinors", "ceipt", "nprst", "ae",
}

// looksRandom reports whether a generator made a word more likely than a person did.
func looksRandom(word string) bool {
	const enough = 14
	if len(word) < shortestRandom {
		return false
	}
	if isHexNumber(word) {
		return len(word) >= shortestRandomHex && count(word, isLetter) > 1
	}
	if isUUID(word) {
		return true
	}
	evidence := 0
	for i := 1; i < len(word); i++ {
		evidence += surprise(byteAt(word, i-2), word[i-1], word[i])
	}
	return evidence >= enough
}

// surprise says how much likelier c is after two bytes of random text than after
// the same two in a name. It counts in half bits, and is negative where a name is likelier.
func surprise(earlier, last, c byte) int {
	switch {
	case c == '_', c == '-', c == '.', c == '/':
		return -4
	case !isAlnum(c) || !isAlnum(last):
		return 0
	case isDigit(c) && isDigit(last):
		return -1
	case isDigit(c), isDigit(last) && isLower(c):
		return 4
	case isDigit(last), isLower(last) && isUpper(c):
		return 3
	}
	weight := 8
	if strings.IndexByte(followers[last|0x20-'a'], c|0x20) >= 0 {
		weight = -3
	}
	startsCapitals := isLower(earlier) && isUpper(last) && isUpper(c)
	endsCapitals := isUpper(earlier) && isUpper(last) && isLower(c)
	if startsCapitals || endsCapitals {
		weight += 4
	}
	return weight
}

// isGenerated is [looksRandom] for a word that is nothing else either, such as a path or a stand-in.
func isGenerated(word string) bool {
	if len(word) > longestRandom || !looksRandom(word) {
		return false
	}
	if len(word) < 16 && strings.Contains(word, "_") && count(word, isUpper) == 0 { // openssl_pbkdf2
		return false
	}
	return !isHarmless(word) && !isLabel(word) && !isClusterName(word)
}

func isHexNumber(word string) bool {
	word = strings.TrimPrefix(word, "0x")
	return skip(word, 0, isHex) == len(word)
}

// isDigest is true of what may be a commit or a checksum just as well as a secret.
func isDigest(word string) bool {
	switch len(word) {
	case 40, 64, 128:
		return isHexNumber(word)
	}
	return false
}
