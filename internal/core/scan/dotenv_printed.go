package scan

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A program that has loaded a dotenv file can print a password without its name.

const (
	// A shorter password is recognised nowhere but beside its name.
	shortestOnOwnLine = 3
	// A shorter one is recognised only where it fills a line, since text holds it by chance.
	shortestInLine = 6
)

// A password is a secret of a dotenv file, which may be too short or too plain for a known value.
type password struct {
	value    string
	anywhere bool // as a word of any line
	isCommon bool // it is an everyday word too, and is found only where it stands as a password
}

var namesPassword = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(password|passwd|passphrase|secret|(^|_)(pass|pin|pwd?|token|key))$`)
})

// stockPasswords are the defaults of local services, and everyday words in their output.
var stockPasswords = []string{
	"password", "secret", "postgres", "root", "admin", "test", "testing", "example", "changeme", "guest", "user",
	"redis", "mysql", "default", "local", "dev", "development",
}

// NewPrintedSource returns a source for the output of a program that may read dotenv files.
// It finds their lines, and their passwords alone. isOrdinary names further ones that are everyday words.
func NewPrintedSource(texts []string, isOrdinary func(value string) bool) *Source {
	source := NewDotenvSource(texts, nil)
	seen := map[password]bool{}
	for _, text := range texts {
		for _, found := range passwordsIn(text) {
			if !seen[found] {
				seen[found] = true
				found.isCommon = found.isCommon || isOrdinary(found.value)
				source.dotenv.passwords = append(source.dotenv.passwords, found)
			}
		}
	}
	return source
}

// passwordsIn takes a password for common if it is also the name of the user or the database.
func passwordsIn(text string) (found []password) {
	var passwords, names []string
	for _, line := range parseDotenv(text) {
		value, _, _ := strings.Cut(line.value.of(line.text), " #")
		value = strings.TrimSpace(value)
		_, address, isURL := strings.Cut(value, "://")
		switch {
		case isURL:
			user, _, _ := strings.Cut(address, ":")
			names = append(names, user)
			passwords = append(passwords, loginPasswords(value)...)
		case namesPassword().MatchString(line.name):
			passwords = append(passwords, value)
		case !soundsSecret(line.name):
			names = append(names, value)
		}
	}
	for _, value := range passwords {
		standsForAnother := isPath(value) || isReference(value) || isFiller(value)
		isUnset := strings.EqualFold(value, "null") || strings.EqualFold(value, "none")
		if len(value) < shortestOnOwnLine || standsForAnother || isUnset {
			continue
		}
		isCommon := slices.Contains(stockPasswords, strings.ToLower(value)) || slices.Contains(names, value)
		found = append(found, password{value: value, anywhere: len(value) >= shortestInLine, isCommon: isCommon})
	}
	return found
}

// matchPasswords adds those that the text shows without their names.
func (r *search) matchPasswords(passwords []password, by *identity) {
	text := r.view.text
	for _, p := range passwords {
		for at := range occurrences(text, p.value) {
			found := span{at, at + len(p.value)}
			if p.isShownAt(text, found) {
				r.add(found, by)
			}
		}
	}
}

func (p password) isShownAt(text string, part span) bool {
	if p.isCommon {
		return standsAsPassword(text, part)
	}
	return fillsLine(text, part) || p.anywhere && isWordOf(text, part)
}

// leadsToPassword matches the end of what comes before one: its name, or an option for it.
var leadsToPassword = sync.OnceValue(func() *regexp.Regexp {
	const name = `(?i:password|passwd|passphrase|secret|(\b|_)(pass|pwd?))`
	return regexp.MustCompile(`(` + name + `\\?["']?(\s*(=>?|:)\s*|\s+\\?["'])|--` + name + ` | -p)\\?["']?$`)
})

// standsAsPassword is true in a login, after a password's name, and of a word that is all the text.
func standsAsPassword(text string, part span) bool {
	const lookBack = 32
	before := text[max(0, part.start-lookBack):part.start]
	after := byteAt(text, part.end)
	switch {
	case isAlnum(after) || after == '_':
		return false
	case after == '@' && strings.HasSuffix(before, ":"):
		return true
	case len(text) < len(part.of(text))+lookBack && strings.TrimSpace(text) == part.of(text):
		return true
	}
	return leadsToPassword().MatchString(before[strings.LastIndexByte(before, '\n')+1:])
}

func fillsLine(text string, part span) bool {
	start := skipBack(text, part.start, isBlank)
	end := skip(text, part.end, isBlank)
	startsLine := start == 0 || text[start-1] == '\n'
	endsLine := end == len(text) || text[end] == '\n' || text[end] == '\r'
	return startsLine && endsLine
}

// isWordOf lets a word follow an option's letter, as in mysql's -p, or an escape such as \n.
func isWordOf(text string, part span) bool {
	start := skipBack(text, part.start, isAlnum)
	followsLetter := part.start-start == 1 && start > 0 && strings.IndexByte(`-\`, text[start-1]) >= 0
	startsWord := start == part.start || followsLetter
	return startsWord && !isAlnum(byteAt(text, part.end))
}
