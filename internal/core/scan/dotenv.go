package scan

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// DotenvValueID is the detector of the values in a dotenv file that a call shows.
const DotenvValueID = "dotenv-value"

var dotenvValue = identity{id: DotenvValueID, rank: rankDotenv}

// A dotenvLine is the part of a line that ends in a value to mask. Dialects differ
// on where a value ends, so in doubt more is masked, and so is a line that fits none.
type dotenvLine struct {
	name  string // empty if the line is all value
	text  string // from the separator after the name, or else the whole line
	value span   // in text
}

// MasksDotenv reports whether the values of a dotenv file with this text will be
// masked. Tools alter control characters and broken UTF-8, and the lines would not be recognised.
func (s *Scanner) MasksDotenv(text string) bool {
	isAltered := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	return s.dotenvValues && utf8.ValidString(text) && !strings.ContainsFunc(toLF(text), isAltered)
}

// ForDotenv returns a scanner that takes each text for a whole dotenv file.
func (s *Scanner) ForDotenv() *Scanner {
	derived := *s
	derived.wholeDotenv = true
	return &derived
}

// parseDotenv returns the lines of a file that hold something to mask.
func parseDotenv(text string) (masked []dotenvLine) {
	var quote byte     // that an earlier line left open
	var commented bool // that line was a comment
	for line := range strings.Lines(strings.TrimPrefix(text, byteOrderMark)) {
		line = strings.TrimSpace(line)
		isComment := strings.HasPrefix(line, "#")
		if commented && !isComment {
			quote = 0
		}
		if quote == 0 {
			var found []dotenvLine
			found, quote = parseDotenvLine(line)
			commented = isComment
			masked = append(masked, found...)
			continue
		}
		value := span{0, len(line)}
		if commented {
			value.start = len(line) - len(strings.TrimLeft(line, "# \t"))
		}
		if end := closingQuote(line, quote); end >= 0 {
			quote = 0
			if end == len(line)-1 {
				value.end = end
			}
		}
		if value.len() > 0 {
			masked = append(masked, dotenvLine{text: line, value: value})
		}
	}
	return masked
}

// parseDotenvLine takes a trimmed line outside any value, and also returns the quote that it leaves open.
func parseDotenvLine(line string) (masked []dotenvLine, open byte) {
	if line == "" {
		return nil, 0
	}
	if line[0] == '#' {
		return parseComment(line)
	}
	rest := strings.TrimLeft(strings.TrimPrefix(line, "export "), " \t")
	nameEnd := skip(rest, 0, isIDByte)
	name := rest[:nameEnd]
	rest = strings.TrimLeft(rest[nameEnd:], " \t")
	isPadding := strings.HasPrefix(rest, "==") || rest == "=" && hasRandomPart(name) // the end of some base64
	if name == "" || isPadding || !hasAnyPrefix(rest, "=", ": ") {
		return []dotenvLine{{text: line, value: span{0, len(line)}}}, 0
	}
	return parseValue(name, rest)
}

// parseComment finds an assignment that is commented out, or a note such as "old password: x".
func parseComment(comment string) (masked []dotenvLine, open byte) {
	for at := range len(comment) {
		if comment[at] != '=' && comment[at] != ':' {
			continue
		}
		nameEnd := skipBack(comment, at, isBlank)
		name := comment[skipBack(comment, nameEnd, isIDByte):nameEnd]
		isRuler := strings.HasPrefix(comment[at:], "==")
		assigns := comment[at] == '=' && !isRuler
		if name != "" && (assigns || soundsSecret(name)) {
			return parseValue(name, comment[at:])
		}
	}
	return nil, 0
}

// parseValue takes the text from the separator to the end of the line.
func parseValue(name, text string) (masked []dotenvLine, open byte) {
	value := span{skip(text, 1, isBlank), len(text)}
	proper := value // without a comment after it
	after := ""
	if quote := byteAt(text, value.start); strings.IndexByte("\"'`", quote) >= 0 {
		length := closingQuote(text[value.start+1:], quote)
		if length < 0 {
			return maskedValue(name, text, span{value.start + 1, value.end}), quote
		}
		inner := span{value.start + 1, value.start + 1 + length}
		after = strings.TrimSpace(text[inner.end+1:])
		if after != "" && after[0] != '#' {
			return maskedValue(name, text, value), 0
		}
		value = inner
		proper = inner
	} else if comment := strings.Index(text[value.start:], " #"); comment >= 0 {
		proper.end = value.start + comment
		after = text[proper.end:]
	}
	if !isHarmlessSetting(name, strings.TrimSpace(proper.of(text))) {
		masked = maskedValue(name, text, value)
	}
	if len(after) > maxComment {
		return maskedValue(name, text, span{value.start, len(text)}), 0
	}
	inComment, _ := parseComment(after)
	return append(masked, inComment...), 0
}

// maxComment bounds the comments after a value that are looked into. A longer one is masked.
const maxComment = 500

func maskedValue(name, text string, value span) []dotenvLine {
	if value.len() == 0 {
		return nil
	}
	return []dotenvLine{{name, text, value}}
}

// closingQuote returns the index of the first quote that no backslash escapes, or -1.
func closingQuote(text string, quote byte) int {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case quote:
			return i
		}
	}
	return -1
}

// UncoversDotenv reports whether a change to a dotenv file shows a value that was
// masked, and that is not in the text which the change has written.
func UncoversDotenv(before, after, written string) bool {
	stillMasked := map[string]int{}
	for _, line := range parseDotenv(after) {
		stillMasked[line.value.of(line.text)]++
	}
	for _, line := range parseDotenv(before) {
		value := line.value.of(line.text)
		stillMasked[value]--
		if stillMasked[value] >= 0 || strings.Contains(written, value) {
			continue
		}
		if timesShown(after, value) > timesShown(before, value) {
			return true
		}
	}
	return false
}

func timesShown(text, value string) int {
	times := strings.Count(text, value)
	for _, line := range parseDotenv(text) {
		times -= strings.Count(line.value.of(line.text), value)
	}
	return times
}
