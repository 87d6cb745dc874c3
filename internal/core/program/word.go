package program

import "strings"

// Span is a range of bytes in a shell command. It is empty for other tools.
type Span struct{ Start, End int }

// Quote joins words so that a shell would split them again.
func Quote(words []string) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		if w == "" || strings.ContainsAny(w, " \t\r\n'\"\\$`|&;<>()*?[]{}#~!") {
			w = "'" + strings.ReplaceAll(w, "'", `'\''`) + "'"
		}
		quoted[i] = w
	}
	return strings.Join(quoted, " ")
}

// Word is one argument, after expansion.
type Word struct {
	Text    string
	Span    Span
	EveryIn string // the folder, if the word comes from FOLDER/*
	Globbed bool
}

// With returns a word with another text, from the same place in the command.
func (w Word) With(text string) Word { return Word{Text: text, Span: w.Span} }

// Texts returns the text of each word.
func Texts(words []Word) []string {
	all := make([]string, len(words))
	for i, w := range words {
		all[i] = w.Text
	}
	return all
}
