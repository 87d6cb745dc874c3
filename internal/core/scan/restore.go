package scan

import (
	"fmt"
	"slices"
	"strings"
)

// An Edit is one replacement of Pi's edit tool.
type Edit struct{ OldText, NewText string }

// A RestoreError refuses a call whose placeholder cannot be put back. Its text
// is for the model, and says what to do instead.
type RestoreError struct {
	Placeholder string
	Several     bool // it matches several values; else none
}

func (e *RestoreError) Error() string {
	if e.Several {
		return fmt.Sprintf("%s stands for several different values in this file, so it cannot be put back; "+
			"use edit on text that leaves the placeholder out, or ask the user to make the change", e.Placeholder)
	}
	return fmt.Sprintf("%s stands for a value that is not in this file, "+
		"and a placeholder is only put back into a file that holds its value; read the file again if it has changed, "+
		"refer to the value through an environment variable, or ask the user to put it in", e.Placeholder)
}

// RestoreWrite puts values back for the placeholders in content, which is to
// replace target, from the findings of target. Target is empty for a new file.
//
// Moved lists the placeholders whose value would stand on a line that target
// does not have, or has fewer times; the call must then ask. Text in the form of
// a placeholder stays as it is if it matches no value, and either stands in
// target or was not issued. Otherwise the error is a [*RestoreError].
func (s *Scanner) RestoreWrite(
	target, content string, issued func(placeholder string) bool,
) (restored string, moved []string, err error) {
	if len(s.Placeholders(content)) == 0 {
		return content, nil, nil
	}
	r, err := s.newRestorer(target, issued)
	if err != nil {
		return "", nil, err
	}
	result, err := r.restore(content, nil)
	if err != nil {
		return "", nil, err
	}
	return result.text, r.moved(result), nil
}

// RestoreEdits is [Scanner.RestoreWrite] for the edits of one call. Lines are
// compared as they will stand in the file once all the edits are made.
func (s *Scanner) RestoreEdits(
	target string, edits []Edit, issued func(placeholder string) bool,
) (restored []Edit, moved []string, err error) {
	hasPlaceholder := func(e Edit) bool { return len(s.Placeholders(e.OldText))+len(s.Placeholders(e.NewText)) > 0 }
	if !slices.ContainsFunc(edits, hasPlaceholder) {
		return edits, nil, nil
	}
	r, err := s.newRestorer(target, issued)
	if err != nil {
		return nil, nil, err
	}
	var splices []splice
	for _, e := range edits {
		// Old text that stands in the file as it is holds only look-alikes.
		var literal map[string]bool
		if strings.Contains(r.target, toLF(e.OldText)) {
			literal = s.placeholderSet(e.OldText)
		}
		before, err := r.restore(e.OldText, literal)
		if err != nil {
			return nil, nil, err
		}
		after, err := r.restore(e.NewText, literal)
		if err != nil {
			return nil, nil, err
		}
		restored = append(restored, Edit{before.text, after.text})
		splices = append(splices, splice{oldText: toLF(before.text), new: after})
	}
	return restored, r.moved(r.apply(splices)), nil
}

type restorer struct {
	*Scanner
	issued   func(string) bool
	target   string              // as Pi matches edits: with LF, without a byte-order mark
	values   map[string][]string // by [valueKey]; distinct but for line endings
	crlf     bool                // the redacted target has a CRLF
	literals map[string]bool     // look-alikes that stand in the target
	lines    map[string]int      // how often the target has each line, by [lineKey]
	admitted map[string]int      // the same for the redacted target
}

func (s *Scanner) newRestorer(target string, issued func(string) bool) (*restorer, error) {
	admitted, findings, err := s.Redact(target)
	if err != nil {
		return nil, err
	}
	r := &restorer{
		Scanner:  s,
		issued:   issued,
		target:   toLF(strings.TrimPrefix(target, byteOrderMark)),
		values:   map[string][]string{},
		crlf:     strings.Contains(admitted, "\r\n"),
		literals: s.placeholderSet(target),
		lines:    countLines(target),
		admitted: countLines(admitted),
	}
	for _, f := range findings {
		key := valueKey(f.Placeholder)
		value := target[f.Start:f.End]
		// Two values are as many as a refusal needs.
		if known := r.values[key]; len(known) == 0 || len(known) == 1 && toLF(known[0]) != toLF(value) {
			r.values[key] = append(known, value)
		}
	}
	return r, nil
}

func (s *Scanner) placeholderSet(text string) map[string]bool {
	set := map[string]bool{}
	for _, p := range s.Placeholders(text) {
		set[p.Text] = true
	}
	return set
}

// lineKey leaves out what Pi ignores when it matches a line.
func lineKey(line string) string {
	return strings.TrimRight(strings.TrimPrefix(line, byteOrderMark), " \t\r\n")
}

func countLines(text string) map[string]int {
	lines := map[string]int{}
	for line := range strings.Lines(text) {
		lines[lineKey(line)]++
	}
	return lines
}

// restoredText is text, with the spans of the values that were put back.
type restoredText struct {
	text   string
	values []Placeholder
}

// restore puts values back into text, except for the literal placeholders.
func (r *restorer) restore(text string, literal map[string]bool) (restoredText, error) {
	var out strings.Builder
	var values []Placeholder
	var line span
	var asItIs, admitted int // how often the target has that line, and the redacted target
	// A value of several lines follows the text if that has other line endings than the target.
	convert := func(value string) string { return value }
	switch crlf := strings.Contains(text, "\r\n"); {
	case crlf && !r.crlf:
		convert = toCRLF
	case !crlf && r.crlf:
		convert = toLF
	}
	done := 0
	for _, p := range r.Placeholders(text) {
		candidates := r.values[valueKey(p.Text)]
		switch {
		case len(candidates) == 0 && (r.literals[p.Text] || !r.issued(p.Text)), literal[p.Text]:
			continue
		case len(candidates) == 0:
			return restoredText{}, &RestoreError{Placeholder: p.Text}
		case r.literals[p.Text]:
			// The file has both the value and a look-alike. Only the line can tell which this is.
			if p.Start >= line.end {
				line = span{lineStart(text, p.Start), lineEnd(text, p.End)}
				key := lineKey(line.of(text))
				asItIs = r.lines[key]
				admitted = r.admitted[key]
			}
			if asItIs > 0 && asItIs == admitted {
				continue
			}
			if asItIs > 0 || admitted == 0 || len(r.Placeholders(line.of(text))) > 1 {
				return restoredText{}, &RestoreError{p.Text, true}
			}
		}
		if len(candidates) > 1 {
			return restoredText{}, &RestoreError{p.Text, true}
		}
		value := convert(candidates[0])
		out.WriteString(text[done:p.Start])
		values = append(values, Placeholder{out.Len(), out.Len() + len(value), p.Text})
		out.WriteString(value)
		done = p.End
	}
	out.WriteString(text[done:])
	return restoredText{out.String(), values}, nil
}

// A splice is an edit and its place in the target, which starts at -1 if it has none.
type splice struct {
	oldText string
	old     span
	new     restoredText
}

// apply returns the target as the splices leave it. The new text of one that has
// no certain place, as when Pi matches other quotes or dashes, goes on lines of its own.
func (r *restorer) apply(splices []splice) restoredText {
	// As in Pi, one inexact edit makes all of them ignore the blanks that end lines.
	normalize := func(text string) string { return text }
	if slices.ContainsFunc(splices, func(s splice) bool { return !strings.Contains(r.target, s.oldText) }) {
		normalize = trimLineEnds
	}
	target := normalize(r.target)
	for i := range splices {
		old := normalize(splices[i].oldText)
		at := strings.Index(target, old)
		splices[i].old = span{at, at + len(old)}
	}
	slices.SortFunc(splices, func(a, b splice) int { return a.old.start - b.old.start })
	var out strings.Builder
	var values []Placeholder
	done := 0
	for _, s := range splices {
		placed := s.old.start >= done
		if placed {
			out.WriteString(target[done:s.old.start])
			done = s.old.end
		}
		for _, v := range s.new.values {
			values = append(values, Placeholder{out.Len() + v.Start, out.Len() + v.End, v.Text})
		}
		out.WriteString(s.new.text)
		if !placed {
			out.WriteByte('\n')
		}
	}
	out.WriteString(target[done:])
	return restoredText{out.String(), values}
}

func trimLineEnds(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " \t")
	}
	return strings.Join(lines, "\n")
}

// moved returns the placeholders of the values that are not on a line of the target.
func (r *restorer) moved(result restoredText) []string {
	var moved []string
	lines := countLines(result.text)
	var checked span
	unchanged := false
	for _, v := range result.values {
		if v.End > checked.end {
			checked = span{lineStart(result.text, v.Start), lineEnd(result.text, v.End)}
			unchanged = true
			for line := range strings.Lines(checked.of(result.text)) {
				key := lineKey(line)
				unchanged = unchanged && (key == "" || lines[key] <= r.lines[key])
			}
		}
		if !unchanged {
			moved = append(moved, v.Text)
		}
	}
	slices.Sort(moved)
	return slices.Compact(moved)
}
