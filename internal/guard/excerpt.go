package guard

import (
	"maps"
	"slices"
	"sort"
	"strings"

	"picket/internal/base/display"
	"picket/internal/core/program"
	"picket/internal/core/rule"
	"picket/internal/store"
)

// An excerpt is always cut from a text that was admitted whole, so no cut can lay a piece of a secret bare.

const (
	maxPartChars    = 300
	maxContextChars = 80
)

// shownText is [Case.text], admitted.
func (c *Case) shownText() string {
	if c.admittedText == "" {
		c.admittedText = c.arguments.Hide(c.text())
	}
	return c.admittedText
}

// excerptAt returns nil if the span marks nothing.
func (c *Case) excerptAt(span program.Span) *store.Excerpt {
	whole := c.text()
	end := min(span.End, len(whole))
	if span.Start >= end {
		return nil
	}
	shown := c.shownText()
	if shown == whole {
		return excerptOf(shown, span.Start, end)
	}
	// Placeholders have moved the part, so it is found again by how often it stands before.
	part := c.arguments.HideQuoted(whole[span.Start:end])
	start := indexAfter(shown, part, strings.Count(whole[:span.Start], whole[span.Start:end]))
	if start < 0 {
		return nil
	}
	return excerptOf(shown, start, start+len(part))
}

// indexAfter finds part after skipping some of its occurrences, or else the last of them.
func indexAfter(text, part string, skipped int) int {
	found := -1
	from := 0
	for range skipped + 1 {
		i := strings.Index(text[from:], part)
		if i < 0 {
			break
		}
		found = from + i
		from = found + len(part)
	}
	return found
}

// excerptWith finds a text in any argument.
func (c *Case) excerptWith(part string) *store.Excerpt {
	if part == "" {
		return nil
	}
	args, _ := c.arguments.Value().(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(args)) {
		text := valueText(args[name])
		if start := strings.Index(text, part); start >= 0 {
			return excerptOf(text, start, start+len(part))
		}
	}
	return nil
}

// excerptWhere finds the line of a command that satisfies a rule's predicate by itself, if there is one.
func (c *Case) excerptWhere(when rule.Predicate) *store.Excerpt {
	args, _ := c.arguments.Value().(map[string]any)
	command, _ := args["command"].(string)
	if command == "" {
		return nil
	}
	holdsFor := func(text string) bool {
		trial := maps.Clone(args)
		trial["command"] = text
		holds, err := when(trial)
		return holds && err == nil
	}
	var ends []int
	length := 0
	for line := range strings.Lines(command) {
		ends = append(ends, length+len(strings.TrimRight(line, "\r\n")))
		length += len(line)
	}
	first := sort.Search(len(ends), func(i int) bool { return holdsFor(command[:ends[i]]) })
	if first == len(ends) {
		return nil
	}
	end := ends[first]
	start := strings.LastIndexByte(command[:end], '\n') + 1
	if start == end || !holdsFor(command[start:end]) {
		return nil
	}
	return excerptOf(command, start, end)
}

func excerptOf(text string, start, end int) *store.Excerpt {
	lineStart := strings.LastIndexByte(text[:start], '\n') + 1
	part, _, spansLines := strings.Cut(text[start:end], "\n")
	after, _, _ := strings.Cut(text[end:], "\n")
	excerpt := &store.Excerpt{
		Before: display.ShortenStart(text[lineStart:start], maxContextChars),
		Part:   display.Shorten(part, maxPartChars),
		After:  display.Shorten(after, maxContextChars),
	}
	if spansLines {
		excerpt.After = " …"
	}
	if strings.Contains(strings.TrimSpace(text), "\n") {
		excerpt.Line = strings.Count(text[:start], "\n") + 1
	}
	return excerpt
}
