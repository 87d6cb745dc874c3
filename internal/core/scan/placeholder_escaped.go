package scan

import (
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A call can spell a placeholder in any language's quotes and escapes. None of
// them is parsed here: escapes by number are decoded, and then only the letters
// and digits are compared, since no quoting changes those.

const (
	placeholderWord = "SECRET"
	// maxJoint is how many letters may stand between the parts of a placeholder,
	// such as a string's prefix or the name of a function that joins them.
	maxJoint = 8
	// maxEscapeDepth is how many times over a character may be escaped by number.
	maxEscapeDepth = 3
)

type escapeExpressions struct {
	quoting  *regexp.Regexp // backslashes, and the place where one quoted part ends and the next begins
	numbered *regexp.Regexp // a character given by its number: in octal in the last group, else in hex
}

var escapeSyntax = sync.OnceValue(func() *escapeExpressions {
	return &escapeExpressions{
		quoting: regexp.MustCompile(`\\+\n?|["'\x60]\s*[+.]?\s*\$?["'\x60]`),
		numbered: regexp.MustCompile(`^(?:%([[:xdigit:]]{2})|\\+(?:[xu]\{([[:xdigit:]]{1,8})\}|x([[:xdigit:]]{2})|` +
			`U([[:xdigit:]]{8})|u([[:xdigit:]]{4})|u([[:xdigit:]]{2})|o?0{0,2}(1[0-7]{2}|[4-7][0-7])))`),
	}
})

// EscapedPlaceholders returns, in their plain form, the placeholders that text
// spells with escapes or in several quoted parts. It leaves out those that
// [Scanner.Placeholders] finds. Only the caller can know whether Picket issued one.
func (s *Scanner) EscapedPlaceholders(text string) []string {
	text = s.withoutPlaceholders(text)
	var found []string
	// Each reading counts, since \50 is a character to one program and 50 to another.
	for range maxEscapeDepth + 1 {
		found = append(found, s.looseHashed(text)...)
		found = append(found, s.looseFixed(text)...)
		decoded := decodeEscapes(text)
		if decoded == text {
			break
		}
		text = decoded
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func (s *Scanner) withoutPlaceholders(text string) string {
	plain := s.Placeholders(text)
	if len(plain) == 0 {
		return text
	}
	var rest strings.Builder
	done := 0
	for _, p := range plain {
		rest.WriteString(text[done:p.Start])
		rest.WriteByte(0)
		done = p.End
	}
	rest.WriteString(text[done:])
	return rest.String()
}

func lettersAndDigits(text string) string {
	kept := make([]byte, 0, len(text))
	for i := range len(text) {
		if isAlnum(text[i]) {
			kept = append(kept, text[i])
		}
	}
	return string(kept)
}

// looseHashed finds the word, a detector's id and a hash, one soon after the other.
func (s *Scanner) looseHashed(text string) []string {
	letters := lettersAndDigits(text)
	if !strings.Contains(letters, placeholderWord) {
		return nil
	}
	ids := s.idsByInitial()
	var found []string
	for at := range occurrences(letters, placeholderWord) {
		wordEnd := at + len(placeholderWord)
		for start := wordEnd; start <= wordEnd+maxJoint && start < len(letters); start++ {
			for _, id := range ids[letters[start]] {
				rest, named := strings.CutPrefix(letters[start:], id.letters)
				if !named {
					continue
				}
				for _, hash := range leadingHashes(rest) {
					found = append(found, placeholderOpening+id.plain+":"+hash+"]")
				}
			}
		}
	}
	return found
}

type spelledID struct{ plain, letters string }

func (s *Scanner) idsByInitial() map[byte][]spelledID {
	ids := slices.Clone(builtinIDs())
	for _, c := range s.custom {
		ids = append(ids, c.id)
	}
	byInitial := map[byte][]spelledID{}
	for _, id := range ids {
		if letters := lettersAndDigits(id); letters != "" {
			byInitial[letters[0]] = append(byInitial[letters[0]], spelledID{id, letters})
		}
	}
	return byInitial
}

// leadingHashes returns whatever could be a hash near the start of letters.
func leadingHashes(letters string) []string {
	var hashes []string
	for start := 0; start <= maxJoint && start+hashDigits <= len(letters); start++ {
		if hash := letters[start : start+hashDigits]; count(hash, isHex) == hashDigits {
			hashes = append(hashes, hash)
		}
	}
	return hashes
}

// looseFixed needs the brackets and keeps a lone quote, since [EMAIL] has no hash to tell it from env["EMAIL"].
func (s *Scanner) looseFixed(text string) []string {
	if len(s.fixed) == 0 {
		return nil
	}
	unquoted := escapeSyntax().quoting.ReplaceAllString(text, "")
	isAbsent := func(fixed string) bool { return !strings.Contains(unquoted, fixed) }
	return slices.DeleteFunc(slices.Clone(s.fixed), isAbsent)
}

// decodeEscapes decodes the escapes of shells, programming languages, URLs and HTML.
func decodeEscapes(text string) string {
	var decoded strings.Builder
	for {
		at := strings.IndexAny(text, `\%`)
		if at < 0 {
			decoded.WriteString(text)
			return html.UnescapeString(decoded.String())
		}
		character, length := decodeEscape(text[at:])
		decoded.WriteString(text[:at])
		decoded.WriteString(character)
		text = text[at+length:]
	}
}

// decodeEscape reads the escape that starts text. What is none stays as it is.
func decodeEscape(text string) (character string, length int) {
	opening := max(1, skip(text, 0, func(c byte) bool { return c == '\\' }))
	groups := escapeSyntax().numbered.FindStringSubmatch(text[:min(len(text), opening+len("u{0010ffff}"))])
	if groups == nil {
		return text[:opening], opening
	}
	base := 16
	if groups[len(groups)-1] != "" {
		base = 8
	}
	number, _ := strconv.ParseInt(strings.Join(groups[1:], ""), base, 32)
	return string(rune(number)), len(groups[0])
}
