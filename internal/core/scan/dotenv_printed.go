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
}

var namesPassword = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(password|passwd|passphrase|secret|(^|_)(pass|pin|pwd?|token|key))$`)
})

// stockPasswords are the defaults of local services, and everyday words in their output.
var stockPasswords = []string{
	"password", "secret", "postgres", "root", "admin", "test", "testing", "example", "changeme", "guest", "user",
	"redis", "mysql", "null", "none", "default", "local", "dev", "development",
}

// NewPrintedSource returns a source for the output of a program that may read dotenv files.
// It finds their lines, and their passwords alone, but for those that isOrdinary excuses.
func NewPrintedSource(texts []string, isOrdinary func(value string) bool) *Source {
	source := NewDotenvSource(texts, nil)
	seen := map[string]bool{}
	for _, text := range texts {
		for _, value := range passwordsIn(text) {
			if seen[value] {
				continue
			}
			seen[value] = true
			if !isOrdinary(value) {
				found := password{value: value, anywhere: len(value) >= shortestInLine}
				source.dotenv.passwords = append(source.dotenv.passwords, found)
			}
		}
	}
	return source
}

// passwordsIn leaves out a password that is also the name of the user or the database.
func passwordsIn(text string) []string {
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
	return slices.DeleteFunc(passwords, func(value string) bool {
		isCommon := slices.Contains(stockPasswords, strings.ToLower(value)) || slices.Contains(names, value)
		standsForAnother := isPath(value) || isReference(value) || isFiller(value)
		return len(value) < shortestOnOwnLine || isCommon || standsForAnother
	})
}

// matchPasswords adds those that the text shows without their names.
func (r *search) matchPasswords(passwords []password, by *identity) {
	text := r.view.text
	for _, p := range passwords {
		for at := range occurrences(text, p.value) {
			found := span{at, at + len(p.value)}
			if fillsLine(text, found) || p.anywhere && isWordOf(text, found) {
				r.add(found, by)
			}
		}
	}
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
