package shell

import (
	"cmp"
	"slices"
	"strings"

	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// xargs turns its input into arguments. It covers GNU parallel too.
func (v *invocation) xargs() {
	words := v.Rest
	v.Rest = nil
	input := v.stdin()
	if file, ok := v.ValueOf("--arg-file"); ok {
		input = v.content(v.resolve(file.Text))
	}
	mark, replaces := v.replacementMark(words)
	list := indexOfText(words, ":::")
	if list >= 0 {
		input = strings.Join(program.Texts(words[list+1:]), "\n")
		words = words[:list]
	}
	switch {
	case len(words) == 0 && v.Name == "parallel":
		v.inShell(v.word(input), nil)
		return
	case len(words) == 0:
		v.print(input)
		return
	}
	items := v.splitItems(input, replaces)
	if !replaces || mark == "" { // the items go at the end
		for i := range items {
			items[i] = strings.Trim(items[i], `"'`)
		}
		mark = "\x00"
		words = append(slices.Clip(words), v.word(mark))
	}
	v.forItems(words, mark, items, replaces)
}

// replacementMark returns the text that stands for an item in the command, and whether it is in use.
func (v *invocation) replacementMark(command []word) (mark string, replaces bool) {
	if v.Has("--replace") || v.Name == "parallel" {
		given, _ := v.ValueOf("--replace")
		mark = cmp.Or(given.Text, "{}")
		return mark, anyWordContains(command, mark)
	}
	given, ok := v.ValueOf("-I")
	return given.Text, ok
}

func (v *invocation) splitItems(input string, byLine bool) []string {
	separators := " \t\n\x00"
	delimiter, hasDelimiter := v.ValueOf("--delimiter")
	if hasDelimiter || byLine || v.Has("--null") {
		separators = "\n\x00" + strings.TrimPrefix(delimiter.Text, `\n`)
	}
	items := strings.FieldsFunc(input, func(r rune) bool { return strings.ContainsRune(separators, r) })
	if len(items) == 0 {
		return []string{hole.Any}
	}
	return items
}

// forItems runs a command with the items in place of the mark: one at a time, or all at once.
func (v *invocation) forItems(words []word, mark string, items []string, singly bool) {
	v.printed = true
	for len(items) > 0 {
		batch := items
		if singly {
			batch = items[:1]
		}
		command := v.fillMark(words, mark, batch)
		if v.Name == "parallel" && strings.Contains(command[0].Text, " ") {
			v.inShell(v.word(withArguments(command[0].Text, command[1:])), nil)
		} else {
			v.invoke(command, v.state, streams{out: v.io.out, unsure: v.io.unsure})
		}
		items = items[len(batch):]
		if len(items) == 0 {
			return
		}
		v.repeats = true
		if v.spent() {
			return
		}
	}
}

// fillMark puts all the items in place of a word that is the mark, and the first into one that holds it.
func (v *invocation) fillMark(words []word, mark string, items []string) []word {
	var filled []word
	for _, w := range words {
		if w.Text == mark {
			for _, item := range items {
				filled = append(filled, w.With(item))
			}
			continue
		}
		if strings.Contains(w.Text, mark) {
			v.spend(len(w.Text) + strings.Count(w.Text, mark)*len(items[0]))
			if !v.spent() {
				w = w.With(strings.ReplaceAll(w.Text, mark, items[0]))
			}
		}
		filled = append(filled, w)
	}
	return filled
}
