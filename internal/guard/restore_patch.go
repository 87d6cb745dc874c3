package guard

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/scan"
)

// restorePatch puts values back into one of Codex's patches, as the write or the
// edits that each file's part amounts to. It also returns the lines that may hold
// no placeholder, which include all that go to a file that is moved.
func restorePatch(scanner *scan.Scanner, issued func(string) bool, call Call) (result restoration, rest any) {
	args, _ := call.Input.(map[string]any)
	patch, _ := args["command"].(string)
	var restored, others []string
	for _, part := range cutBefore(strings.Split(patch, "\n"), startsFile) {
		marker, path := action.PatchHeader(part[0])
		moves := slices.ContainsFunc(part, func(line string) bool { marker, _ := action.PatchHeader(line); return marker == action.PatchMove })
		// To Codex an indented header can be a line of the file before, which would then get the value.
		indented := !strings.HasPrefix(part[0], marker)
		if marker != action.PatchAdd && marker != action.PatchUpdate || moves || indented || len(scanner.Placeholders(strings.Join(part, "\n"))) == 0 {
			restored, others = append(restored, part...), append(others, part...)
			continue
		}
		if !filepath.IsAbs(path) {
			path = call.Origin.Cwd + "/" + path
		}
		file := readPatchedFile(path, part, marker == action.PatchAdd)
		one := file.change.restore(scanner, issued)
		if result.objections = append(result.objections, one.objections...); one.input == nil {
			return result, nil
		}
		restored, others = append(restored, file.write(one.input)...), append(others, slices.Concat(file.heads...)...)
	}
	if text := strings.Join(restored, "\n"); text != patch {
		input := maps.Clone(args)
		input["command"] = text
		result.input = input
	}
	return result, strings.Join(others, "\n")
}

func startsFile(line string) bool {
	marker, _ := action.PatchHeader(line)
	return marker != "" && marker != action.PatchMove || strings.TrimSpace(line) == "*** End Patch"
}

func cutBefore(lines []string, starts func(string) bool) (parts [][]string) {
	for _, line := range lines {
		if parts == nil || starts(line) {
			parts = append(parts, nil)
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], line)
	}
	return parts
}

// patchedFile is one file's part of a patch: hunks, each after a line of the patch's own.
type patchedFile struct {
	change fileChange
	heads  [][]string // before each edit, and one more after the last
}

func readPatchedFile(path string, part []string, added bool) patchedFile {
	file := patchedFile{change: fileChange{path: path, rest: map[string]any{}}, heads: [][]string{nil}}
	for _, hunk := range cutBefore(part, func(line string) bool { return line != "" && !strings.ContainsAny(line[:1], " +-") }) {
		head := &file.heads[len(file.heads)-1]
		if *head = append(*head, hunk[0]); len(hunk) == 1 {
			continue
		}
		var before, after strings.Builder
		for _, line := range hunk[1:] {
			text := line[min(1, len(line)):] + "\n"
			if !strings.HasPrefix(line, "+") {
				before.WriteString(text)
			}
			if !strings.HasPrefix(line, "-") {
				after.WriteString(text)
			}
		}
		file.change.edits = append(file.change.edits, scan.Edit{OldText: before.String(), NewText: after.String()})
		file.heads = append(file.heads, nil)
	}
	if added && len(file.change.edits) == 1 {
		file.change.content = &file.change.edits[0].NewText
	}
	return file
}

// write spells each hunk as all its old lines and then all its new ones, since a
// value can have more lines than its placeholder.
func (f patchedFile) write(restored any) (lines []string) {
	args, _ := restored.(map[string]any)
	edits, _ := args["edits"].([]any)
	if f.change.content != nil {
		edits = []any{map[string]any{"newText": args["content"]}}
	}
	add := func(sign string, value any) {
		text, _ := value.(string)
		for line := range strings.Lines(text) {
			lines = append(lines, sign+strings.TrimSuffix(line, "\n"))
		}
	}
	for i, element := range edits {
		edit, _ := element.(map[string]any)
		lines = append(lines, f.heads[i]...)
		add("-", edit["oldText"])
		add("+", edit["newText"])
	}
	return append(lines, f.heads[len(edits)]...)
}
