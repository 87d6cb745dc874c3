package admit

import (
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/call"
)

// restorePatch puts values back into a patch, as the write or the edits that each
// file's part amounts to. The remainder has the lines that may hold no
// placeholder, which include all that go to a file that is moved.
func (r restorer) restorePatch(patch call.Patch) (result Restoration, remainder call.Op) {
	var restored, others []string
	for _, part := range cutBefore(strings.Split(patch.Text, "\n"), startsFile) {
		file := readPatchedFile(part, patch.Dir)
		if !r.takesValues(part) || targetOf(file.op) == "" {
			restored = append(restored, part...)
			others = append(others, part...)
			continue
		}
		one := r.restoreFile(file.op)
		result.Objections = append(result.Objections, one.Objections...)
		if one.Op == nil {
			return result, call.Patch{} // it is refused already
		}
		restored = append(restored, file.spell(one.Op)...)
		others = append(others, slices.Concat(file.heads...)...)
	}
	text := strings.Join(restored, "\n")
	if text != patch.Text {
		result.Op = call.Patch{Text: text, Dir: patch.Dir}
	}
	return result, call.Patch{Text: strings.Join(others, "\n")}
}

// takesValues reports whether one file's part holds placeholders that may be put back.
func (r restorer) takesValues(part []string) bool {
	marker, _ := action.PatchHeader(part[0])
	changesFile := marker == action.PatchAdd || marker == action.PatchUpdate
	// To Codex an indented header can be a line of the file before, which would then get the value.
	indented := !strings.HasPrefix(part[0], marker)
	if !changesFile || indented || slices.ContainsFunc(part, isMove) {
		return false
	}
	return len(r.scanner.Placeholders(strings.Join(part, "\n"))) > 0
}

func isMove(line string) bool {
	marker, _ := action.PatchHeader(line)
	return marker == action.PatchMove
}

func startsFile(line string) bool {
	marker, _ := action.PatchHeader(line)
	namesFile := marker != "" && marker != action.PatchMove
	return namesFile || strings.TrimSpace(line) == "*** End Patch"
}

func startsHunk(line string) bool { return line != "" && !strings.ContainsAny(line[:1], " +-") }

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
	op    call.Op    // the write or the edit that it amounts to
	heads [][]string // before each hunk, and one more after the last
}

func readPatchedFile(part []string, dir string) patchedFile {
	marker, path := action.PatchHeader(part[0])
	if !filepath.IsAbs(path) {
		path = dir + "/" + path
	}
	heads := [][]string{nil}
	var hunks []call.Replacement
	for _, hunk := range cutBefore(part, startsHunk) {
		last := len(heads) - 1
		heads[last] = append(heads[last], hunk[0])
		if len(hunk) > 1 {
			hunks = append(hunks, readHunk(hunk[1:]))
			heads = append(heads, nil)
		}
	}
	if marker == action.PatchAdd && len(hunks) == 1 {
		return patchedFile{call.Write{Path: call.Path{path}, Content: hunks[0].New}, heads}
	}
	return patchedFile{call.Edit{Path: call.Path{path}, Replacements: hunks}, heads}
}

func readHunk(lines []string) call.Replacement {
	var before, after strings.Builder
	for _, line := range lines {
		text := line[min(1, len(line)):] + "\n"
		if !strings.HasPrefix(line, "+") {
			before.WriteString(text)
		}
		if !strings.HasPrefix(line, "-") {
			after.WriteString(text)
		}
	}
	return call.Replacement{Old: before.String(), New: after.String()}
}

// spell writes each hunk as all its old lines and then all its new ones, since a
// value can have more lines than its placeholder.
func (f patchedFile) spell(restored call.Op) (lines []string) {
	var hunks []call.Replacement
	switch op := restored.(type) {
	case call.Write:
		hunks = []call.Replacement{{New: op.Content}}
	case call.Edit:
		hunks = op.Replacements
	}
	add := func(sign, text string) {
		for line := range strings.Lines(text) {
			lines = append(lines, sign+strings.TrimSuffix(line, "\n"))
		}
	}
	for i, hunk := range hunks {
		lines = append(lines, f.heads[i]...)
		add("-", hunk.Old)
		add("+", hunk.New)
	}
	return append(lines, f.heads[len(hunks)]...)
}
