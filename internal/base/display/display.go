// Package display makes untrusted text safe to show to a person: nothing in it
// can move the cursor, reorder a line or hide. Start with [Line].
package display

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Line shows control, escape, bidirectional and invisible characters as <U+XXXX>.
func Line(text string) string {
	if !strings.ContainsFunc(text, hidden) {
		return text
	}
	var shown strings.Builder
	for _, r := range text {
		if hidden(r) {
			fmt.Fprintf(&shown, "<U+%04X>", r)
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

func hidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	const brailleBlank = 0x2800
	if r == utf8.RuneError || r == brailleBlank {
		return true
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Z,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Block is [Line] for text that keeps its line breaks. Every line after the
// first starts with margin, so that none can pass for the caller's own.
func Block(text, margin string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Line(line)
	}
	return strings.Join(lines, "\n"+margin)
}

// Clip keeps at most maxChars characters and maxLines lines, and states the
// full length when it cuts.
func Clip(text string, maxChars, maxLines int) string {
	chars := 0
	lines := 1
	for i, r := range text {
		if r == '\n' {
			lines++
		}
		chars++
		if chars > maxChars || lines > maxLines {
			return fmt.Sprintf("%s… (clipped: %d characters in all)", text[:i], utf8.RuneCountInString(text))
		}
	}
	return text
}

// Shorten keeps the start of a text. With its ellipsis, the result has at most maxChars characters.
func Shorten(text string, maxChars int) string {
	if utf8.RuneCountInString(text) <= maxChars {
		return text
	}
	if maxChars < 1 {
		return ""
	}
	end := 0
	for range maxChars - 1 {
		_, size := utf8.DecodeRuneInString(text[end:])
		end += size
	}
	return text[:end] + "…"
}

// ShortenStart is [Shorten] for a text whose end matters.
func ShortenStart(text string, maxChars int) string {
	if utf8.RuneCountInString(text) <= maxChars {
		return text
	}
	if maxChars < 1 {
		return ""
	}
	start := len(text)
	for range maxChars - 1 {
		_, size := utf8.DecodeLastRuneInString(text[:start])
		start -= size
	}
	return "…" + text[start:]
}

// Duration prints 15m, not 15m0s.
func Duration(d time.Duration) string {
	if d >= time.Second {
		d = d.Round(time.Second)
	}
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// Count prints a number with its noun: 1 rule, 2 rules, 2 entries.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if stem, ok := strings.CutSuffix(noun, "ry"); ok {
		noun = stem + "rie"
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Join lists words as a sentence does: a, b and c.
func Join(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}

// Lines joins lines, each of them made safe by [Line].
func Lines(lines []string) string {
	safe := make([]string, len(lines))
	for i, line := range lines {
		safe[i] = Line(line)
	}
	return strings.Join(safe, "\n")
}
