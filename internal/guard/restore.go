package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"picket/internal/agent/pi"
	"picket/internal/base/strictjson"
	"picket/internal/core/action"
	"picket/internal/core/rule"
	"picket/internal/core/scan"
)

// History holds placeholders, and tools get the real thing. This file is the way
// from the one to the other.

const placeholderRule = "admission.placeholder"

// restoration is what admission makes of a call's arguments.
type restoration struct {
	input      any // as the tool must receive it; nil if that is as it was sent
	objections []rule.Match
}

func objection(id string, verdict rule.Verdict, format string, args ...any) rule.Match {
	reason := fmt.Sprintf(format, args...)
	return rule.Match{Rule: &rule.Rule{ID: id, Digest: id + "\x00" + reason, Verdict: verdict, Reason: reason}}
}

// restoreWritten puts back the values that the model itself wrote earlier, and
// reports whether there were any. The rules judge the result.
func (s *Session) restoreWritten(scanner *scan.Scanner, input any) (any, bool) {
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
			if value, held := s.memory.written[p.Text]; held && !isKnown(scanner, value) {
				with.WriteString(text[done:p.Start] + value)
				done, changed = p.End, true
			}
		}
		return with.String() + text[done:]
	})
	return restored, changed
}

func isKnown(scanner *scan.Scanner, value string) bool {
	findings, err := scanner.Scan(value)
	return err != nil || slices.ContainsFunc(findings, func(f scan.Finding) bool { return f.Known })
}

// restoreFromTarget deals with the placeholders that are left. Only edit and
// write may hold them, and only for values that stand in their target.
func (s *Session) restoreFromTarget(scanner *scan.Scanner, call Call, actions []action.Action) (restoration, error) {
	s.known.Expect(pathsOf(actions)) // so that the call's result meets the values that it can reach
	var unread error
	issued := func(placeholder string) bool {
		found, err := s.issued(placeholder)
		unread = errors.Join(unread, err)
		return found
	}
	if escaped := escapedPlaceholder(scanner, call, actions, issued); escaped != "" {
		return restoration{objections: []rule.Match{objection(placeholderRule, rule.Never,
			"This spells %s with escapes or quotes, so it could take the place of the value that it stands for. "+
				"To change the file that holds the value, use edit or write with the placeholder "+
				"exactly as you saw it; otherwise leave it out, or ask the user.", escaped)}}, unread
	}
	if firstPlaceholder(scanner, call.Input, func(string) bool { return true }) == "" {
		return restoration{}, unread
	}

	var result restoration
	rest := call.Input
	if change, isFileChange := fileChangeOf(call, actions); isFileChange {
		result, rest = change.restore(scanner, issued), change.rest
	} else if call.Tool.Name == pi.PatchTool && call.Origin != nil {
		result, rest = restorePatch(scanner, issued, call)
	}
	if placeholder := firstPlaceholder(scanner, rest, issued); placeholder != "" {
		result.objections = append(result.objections, objection(placeholderRule, rule.Never,
			"%s stands for a value that you may not see, and only edit and write can put it back, in the file that holds it. "+
				"To change that file use edit or write; otherwise let the program read the value from its file or variable, or ask the user.", placeholder))
	}
	return result, unread
}

func pathsOf(actions []action.Action) (paths []string) {
	for _, a := range actions {
		paths = append(paths, a.Dir, a.Path)
	}
	return paths
}

func firstPlaceholder(scanner *scan.Scanner, value any, counts func(string) bool) (placeholder string) {
	strictjson.MapStrings(value, func(_, text string) string {
		for _, p := range scanner.Placeholders(text) {
			if placeholder == "" && counts(p.Text) {
				placeholder = p.Text
			}
		}
		return text
	})
	return placeholder
}

// fileChange is an edit or a write, taken apart.
type fileChange struct {
	path    string
	content *string // of a write
	edits   []scan.Edit
	rest    map[string]any // the other arguments
}

func fileChangeOf(call Call, actions []action.Action) (change fileChange, ok bool) {
	args, _ := call.Input.(map[string]any)
	target := slices.IndexFunc(actions, func(a action.Action) bool { return a.Kind == action.Write })
	if target < 0 {
		return change, false
	}
	change = fileChange{path: actions[target].Path, rest: maps.Clone(args)}
	switch call.Tool.Name {
	case "write":
		content, isText := args["content"].(string)
		delete(change.rest, "content")
		change.content = &content
		return change, isText
	case "edit":
		list, _ := args["edits"].([]any)
		for _, element := range list {
			edit, _ := element.(map[string]any)
			oldText, hasOld := edit["oldText"].(string)
			newText, hasNew := edit["newText"].(string)
			if !hasOld || !hasNew {
				return change, false
			}
			change.edits = append(change.edits, scan.Edit{OldText: oldText, NewText: newText})
		}
		delete(change.rest, "edits")
		return change, len(list) > 0
	}
	return change, false
}

func (c fileChange) restore(scanner *scan.Scanner, issued func(string) bool) restoration {
	refuse := func(err error) restoration {
		return restoration{objections: []rule.Match{objection(placeholderRule, rule.Never, "%v", err)}}
	}
	target, err := ReadRegular(c.path, strictjson.MaxSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return refuse(fmt.Errorf("its placeholders cannot be put back: %w", err))
	}
	input := maps.Clone(c.rest)
	var moved []string
	if c.content != nil {
		input["content"], moved, err = scanner.RestoreWrite(target, *c.content, issued)
	} else {
		var edits []scan.Edit
		edits, moved, err = scanner.RestoreEdits(target, c.edits, issued)
		var list []any
		for _, edit := range edits {
			list = append(list, map[string]any{"oldText": edit.OldText, "newText": edit.NewText})
		}
		input["edits"] = list
	}
	if err != nil {
		return refuse(err)
	}
	result := restoration{input: input}
	if len(moved) > 0 {
		result.objections = append(result.objections, objection("admission.moved-value", rule.Ask,
			"This puts the value behind %s on a new or changed line of %s, where it could end up in a URL or a log.", strings.Join(moved, " and "), c.path))
	}
	return result
}
