package policy

import (
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"picket/internal/base/hint"
)

// MaxKey is the length of the longest key or token.
const MaxKey = 4 << 10

// ParseKey reads a key or a token as a person saved it. The error names the
// source, and never quotes the text.
func ParseKey(text, source string) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), text)
	key := strings.TrimSpace(text)
	switch {
	case key == "":
		return "", hint.Errorf("%s is empty", source).With("put the key there")
	case err != nil || len(key) > MaxKey || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", hint.Errorf("%s is not one key", source).
			With("leave only the key: one line of ASCII without spaces, of at most %d bytes", MaxKey)
	case hasNameOrQuotes(key):
		return "", hint.Errorf("%s has a name or quotes around the key", source).With("leave only the key")
	}
	return key, nil
}

// hasNameOrQuotes reports whether a key was copied with its line of a dotenv or JSON file.
// A key in base64 has equals signs too, but only at its end.
func hasNameOrQuotes(key string) bool {
	name, value, _ := strings.Cut(key, "=")
	isQuoted := strings.ContainsAny(key[:1], "\"'`{")
	isAssigned := strings.Trim(value, "=") != "" && name == strings.ToUpper(name)
	return isQuoted || isAssigned
}

// keyFiles lists the files that count as credential stores.
func (e *Egress) keyFiles() []string {
	files := []string{e.Server.KeyFile}
	if e.Signer != nil {
		files = append(files, e.Signer.TokenFile)
	}
	for _, provider := range e.Providers {
		files = append(files, provider.KeyFile)
	}
	return slices.DeleteFunc(files, func(file string) bool { return file == "" })
}
