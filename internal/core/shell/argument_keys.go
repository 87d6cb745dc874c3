package shell

import (
	"slices"
	"strings"
	"unicode"
)

// meaning is what the key of an unknown tool's argument says about its value.
type meaning int

const (
	meansNothing meaning = iota // the value counts only if it is plainly a path or an address
	meansProse                  // the value is data, whatever it looks like
	meansPath                   // a path that the tool may read or write
	meansSource                 // a path that the tool at most reads
	meansAddress                // a URL, or a host with a dot in it
	meansHost                   // a host of any name
)

func (m meaning) isPath() bool { return m == meansPath || m == meansSource }

// The words of keys, in the singular.
var (
	pathWords = []string{
		"path", "file", "filename", "filepath", "pathname", "dir", "directory", "dirname", "folder", "source",
		"src", "destination", "dest", "dst",
	}
	sourceWords  = []string{"attachment", "cwd", "workdir"}
	addressWords = []string{
		"url", "uri", "href", "link", "domain", "endpoint", "origin", "site", "website",
	}
	proseWords = []string{
		"message", "msg", "text", "body", "title", "content", "description", "summary", "comment", "note",
		"query", "q", "search", "term", "keyword", "pattern", "regex", "regexp", "glob", "prompt", "question",
		"answer", "reason", "thought", "subject", "label", "tag", "task", "instruction", "markdown", "html",
		"code", "sql", "diff", "patch", "string", "str", "replacement",
	}
	// A key with one of these words lists what the tool stays away from.
	excludingWords = []string{"exclude", "excluded", "ignore", "ignored", "blocked"}
)

// meaningOf goes by a key's last word, so file_url is an address, and file_id is nothing.
func meaningOf(key string) meaning {
	words := keyWords(key)
	hasWordOf := func(list []string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return isAmong(w, list) })
	}
	if len(words) > 1 && isAmong(words[len(words)-1], []string{"name", "list"}) {
		words = words[:len(words)-1]
	}
	if len(words) == 0 {
		return meansNothing
	}
	last := words[len(words)-1]
	switch {
	case isAmong(last, proseWords), hasWordOf(excludingWords):
		return meansProse
	case isAmong(last, []string{"host", "hostname"}):
		return meansHost
	case isAmong(last, addressWords):
		return meansAddress
	case isAmong(last, sourceWords):
		return meansSource
	case isAmong(last, pathWords) && !hasWordOf(addressWords): // urlPath is a route
		return meansPath
	}
	return meansNothing
}

// namesRemotePlace reports whether an object names a forge's repository, a
// bucket or an HTTP request, to which its paths then seem to belong.
func namesRemotePlace(fields map[string]any) bool {
	for key := range fields {
		switch strings.Join(keyWords(key), "") {
		case "owner", "repo", "repository", "projectid", "bucket", "bucketname", "method":
			return true
		}
	}
	return false
}

func isAmong(word string, singulars []string) bool {
	if stem, ok := strings.CutSuffix(word, "ies"); ok {
		word = stem + "y"
	}
	return slices.Contains(singulars, word) || slices.Contains(singulars, strings.TrimSuffix(word, "s"))
}

// keyWords splits snake_case, kebab-case and camelCase into words in lower case.
func keyWords(key string) []string {
	const maxKey = 64 // a longer key is data
	if len(key) > maxKey || strings.Contains(key, "/") {
		return nil
	}
	var spaced strings.Builder
	afterLower := false
	for _, r := range key {
		if afterLower && unicode.IsUpper(r) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		afterLower = unicode.IsLower(r)
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}
