// Package dotenv finds the dotenv files of a project, and the secrets in them.
// Start with [Open]. A long-lived process calls [Follow] first.
package dotenv

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/joho/godotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"picket/internal/base/tomlfile"
	"picket/internal/core/scan"
)

// namesAThing matches the variables whose values every connection and log line repeats.
var namesAThing = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|_|^PG)(USER|USERNAME|DB|DATABASE|NAME|HOST|SCHEMA|PROJECT|BUCKET)$`)
})

// Secrets returns the known values of variables, but for a password that is also
// the plain name of a user, a database or the like among them.
func Secrets(variables ...map[string]string) []string {
	var values []string
	names := map[string]bool{}
	for _, set := range variables {
		values = append(values, scan.KnownValues(set)...)
		for name, value := range set {
			if namesAThing().MatchString(name) {
				names[value] = true
			}
			// The user and the database of a URL are such names too.
			if _, address, isURL := strings.Cut(value, "://"); isURL {
				user, _, _ := strings.Cut(address, ":")
				path, _, _ := strings.Cut(address, "?")
				names[user] = true
				names[path[strings.LastIndexByte(path, '/')+1:]] = true
			}
		}
	}
	slices.Sort(values)
	isName := func(value string) bool { return names[value] && scan.ReadsAsName(value) }
	return slices.DeleteFunc(slices.Compact(values), isName)
}

// read returns the text of a file.
func read(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case info.IsDir(): // a link to one of Python's virtual environments, which are often named .env
		return "", nil
	case !info.Mode().IsRegular(): // to open a password manager's pipe would make it ask
		return "", fmt.Errorf("%s: not a regular file", path)
	}
	data, err := tomlfile.Read(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

func secretsIn(text string) []string {
	// The parser stops at a line in another dialect, keeps only a name's last value and
	// takes one variable from a line. So each line is also parsed alone, and read as it is.
	variables := []map[string]string{parse(text)}
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		ofLine := map[string]string{"": line}
		maps.Copy(ofLine, parse(line))
		variables = append(variables, ofLine)
	}
	return Secrets(variables...)
}

// parse gives no error, since the parser's errors quote the file.
func parse(text string) map[string]string {
	// The parser would expand a dollar sign in a password, which most programs do not.
	const dollar = "\uf8ff"
	variables, _ := godotenv.Unmarshal(strings.ReplaceAll(text, "$", dollar))
	for name, value := range variables {
		variables[name] = strings.ReplaceAll(value, dollar, "$")
	}
	return variables
}
