package admit

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"picket/internal/base/disk"
	"picket/internal/base/strictjson"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/core/scan"
)

// History holds placeholders, and tools get the real thing. This file is the way
// from the one to the other.

// Restoration is what admission makes of a call's placeholders.
type Restoration struct {
	Op         call.Op // with the values in it; nil if nothing was put back
	Objections []rule.Objection
}

// Proposal is a call that may hold placeholders.
type Proposal struct {
	call.Call
	Input     any // as the agent spells it
	Actions   []action.Action
	Arguments *Arguments
	// Encode spells another op as the input of the same tool.
	Encode func(call.Op) any
}

// object binds an approval to the very reason, which names the values and the file.
func object(id string, verdict rule.Verdict, reason string) []rule.Objection {
	objection := rule.Object(id, verdict, reason)
	objection.Digest = id + "\x00" + reason
	return []rule.Objection{objection}
}

func refusePlaceholder(reason string) []rule.Objection {
	objections := object("admission.placeholder", rule.Never, reason+" "+howToAllow+".")
	objections[0].NamesAnotherWay = true
	return objections
}

// RestoreWritten puts back the values that the model itself wrote earlier, and
// reports whether there were any. The rules judge the result.
func (s *Session) RestoreWritten(scanner *scan.Scanner, input any) (any, bool) {
	s.memory.Lock()
	defer s.memory.Unlock()
	if len(s.memory.written) == 0 {
		return input, false
	}
	changed := false
	restored := strictjson.MapStrings(input, func(_, text string) string {
		var with strings.Builder
		done := 0
		for _, p := range scanner.Placeholders(text) {
			value, held := s.memory.written[p.Text]
			if !held || isKnown(scanner, value) {
				continue
			}
			with.WriteString(text[done:p.Start] + value)
			done = p.End
			changed = true
		}
		return with.String() + text[done:]
	})
	return restored, changed
}

func isKnown(scanner *scan.Scanner, value string) bool {
	findings, err := scanner.Scan(value)
	return err != nil || slices.ContainsFunc(findings, func(f scan.Finding) bool { return f.Known })
}

// restorer puts values back into the texts of one call.
type restorer struct {
	scanner *scan.Scanner
	issued  func(placeholder string) bool
}

// Restore deals with the placeholders that are left. Only a change to
// a file may hold them, and only for values that stand in that file.
func (s *Session) Restore(c Proposal) (_ Restoration, unread error) {
	r := restorer{scanner: c.Arguments.scanner}
	r.issued = func(placeholder string) bool {
		found, err := s.issued(placeholder)
		unread = errors.Join(unread, err)
		return found
	}
	if escaped := r.escapedPlaceholder(c); escaped != "" {
		reason := "This spells " + escaped + " with escapes or quotes, so it could take the place of the value " +
			"that it stands for. To change the file that holds the value, use edit or write with the placeholder " +
			"exactly as you saw it; otherwise leave it out, or ask the user."
		return Restoration{Objections: refusePlaceholder(reason)}, unread
	}
	if r.firstPlaceholder(c.Input, func(string) bool { return true }) == "" {
		return Restoration{Objections: uncoversDotenv(c.Op)}, unread
	}

	result, remainder := r.restore(c.Call)
	rest := c.Input
	if remainder != nil {
		rest = c.Encode(remainder)
	}
	if placeholder := r.firstPlaceholder(rest, r.issued); placeholder != "" {
		reason := placeholder + " stands for a value that you may not see, and only edit and write can put it back, " +
			"in the file that holds it. To change that file use edit or write; otherwise let the program read " +
			"the value from its file or variable, or ask the user."
		result.Objections = append(result.Objections, refusePlaceholder(reason)...)
	}
	return result, unread
}

// restore also returns the op without the texts that it has dealt with, or nil
// if it has dealt with none.
func (r restorer) restore(c call.Call) (result Restoration, remainder call.Op) {
	if patch, ok := c.Op.(call.Patch); ok && c.Tool.BuiltIn {
		return r.restorePatch(patch)
	}
	if targetOf(c.Op) == "" {
		return Restoration{}, nil
	}
	if edit, ok := c.Op.(call.Edit); ok {
		remainder = call.Edit{Replacements: make([]call.Replacement, len(edit.Replacements))}
		return r.restoreFile(edit), remainder
	}
	return r.restoreFile(c.Op), call.Write{}
}

// targetOf returns the file that a write or an edit changes. It is empty if that
// is in doubt, since a value must not go from one file into another.
func targetOf(op call.Op) string {
	var path call.Path
	switch op := op.(type) {
	case call.Write:
		path = op.Path
	case call.Edit:
		if len(op.Replacements) > 0 {
			path = op.Path
		}
	}
	if len(path) != 1 {
		return ""
	}
	return path[0]
}

// restoreFile takes a write or an edit that has a target.
func (r restorer) restoreFile(op call.Op) Restoration {
	path := targetOf(op)
	present, err := disk.ReadRegular(path, strictjson.MaxSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Restoration{Objections: refusePlaceholder("its placeholders cannot be put back: " + err.Error())}
	}
	if isDotenvFile(path) {
		r.scanner = r.scanner.ForDotenv()
	}
	restored, moved, err := r.restoreTexts(op, present)
	if err != nil {
		return Restoration{Objections: refusePlaceholder(err.Error())}
	}
	if len(moved) == 0 {
		return Restoration{Op: restored, Objections: uncoversDotenv(restored)}
	}
	const text = "This puts the value behind %s on a new or changed line of %s, " +
		"where it could end up in a URL or a log."
	reason := fmt.Sprintf(text, strings.Join(moved, " and "), path)
	return Restoration{Op: restored, Objections: object("admission.moved-value", rule.Ask, reason)}
}

func (r restorer) restoreTexts(op call.Op, present string) (_ call.Op, moved []string, err error) {
	if write, ok := op.(call.Write); ok {
		write.Content, moved, err = r.scanner.RestoreWrite(present, write.Content, r.issued)
		return write, moved, err
	}
	edit := op.(call.Edit)
	var edits []scan.Edit
	for _, replacement := range edit.Replacements {
		edits = append(edits, scan.Edit{OldText: replacement.Old, NewText: replacement.New})
	}
	edits, moved, err = r.scanner.RestoreEdits(present, edits, r.issued)
	edit.Replacements = nil
	for _, restored := range edits {
		edit.Replacements = append(edit.Replacements, call.Replacement{Old: restored.OldText, New: restored.NewText})
	}
	return edit, moved, err
}

func (r restorer) firstPlaceholder(value any, counts func(string) bool) (placeholder string) {
	strictjson.MapStrings(value, func(_, text string) string {
		for _, p := range r.scanner.Placeholders(text) {
			if placeholder == "" && counts(p.Text) {
				placeholder = p.Text
			}
		}
		return text
	})
	return placeholder
}
