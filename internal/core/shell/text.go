package shell

import (
	"slices"
	"strings"

	"picket/internal/core/program"
)

// word is one argument, after expansion.
type word = program.Word

// indexOfText returns the index of the first word with one of the texts, or -1.
func indexOfText(words []word, texts ...string) int {
	return slices.IndexFunc(words, func(w word) bool { return slices.Contains(texts, w.Text) })
}

func anyWordContains(words []word, part string) bool {
	return slices.ContainsFunc(words, func(w word) bool { return strings.Contains(w.Text, part) })
}

// joined is the words with spaces between them, and no quotes.
func joined(words []word) string { return strings.Join(program.Texts(words), " ") }

// withArguments appends quoted arguments to shell code.
func withArguments(code string, args []word) string {
	return code + " " + program.Quote(program.Texts(args))
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

func isOneOf(text string, choices ...string) bool { return slices.Contains(choices, text) }

// afterLast returns the text after the last separator, or all of it if there is none.
func afterLast(text string, separator byte) string {
	return text[strings.LastIndexByte(text, separator)+1:]
}

// unescape drops the backslash before the given characters, or before any if none are given.
func unescape(text, special string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	isEscapable := func(c byte) bool { return special == "" || strings.IndexByte(special, c) >= 0 }
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && isEscapable(text[i+1]) {
			i++
		}
		plain = append(plain, text[i])
	}
	return string(plain)
}
