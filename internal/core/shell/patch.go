package shell

import (
	"path"
	"strings"

	"picket/internal/core/hole"

	"picket/internal/core/action"
	"picket/internal/core/program"
)

// codexPatch records the changes of a patch in the format of apply_patch.
func (a *analyzer) codexPatch(text, dir string, span program.Span) {
	var last word
	for line := range strings.Lines(text) {
		marker, name := action.PatchHeader(line)
		file := word{Text: patchedPath(name, dir), Span: span}
		switch marker {
		case "":
			continue
		case action.PatchDelete:
			a.touch(action.Delete, dir, file, access{entry: true})
		case action.PatchMove: // the content goes along, as with mv
			a.touch(action.Read, dir, last, access{})
			a.touch(action.Delete, dir, last, access{entry: true})
			a.touch(action.Write, dir, file, access{})
		default:
			a.touch(action.Write, dir, file, access{})
		}
		last = file
	}
	if last.Text == "" {
		a.giveUp(action.Unparsed, "the files that the patch changes cannot be worked out")
	}
}

// patchedPath takes ".." before any symlink, as Codex does.
func patchedPath(name, dir string) string {
	if !strings.Contains(name, "..") || hole.IsUnknown(dir+name) {
		return name
	}
	return path.Clean(absolute(dir, name))
}

// patch writes the files that a diff names, if the command holds the diff.
func (v *invocation) patch() {
	if v.Modes.Has(program.Lists) || v.firstOperandIs(program.RoleWrite) {
		return
	}
	diff := v.stdin()
	for _, file := range append(v.ValuesOf("--input"), v.OperandWords()...) {
		diff += "\n" + v.content(v.resolve(file.Text))
	}
	if v.Has("--directory") && v.Name == "patch" {
		v.write(v.word("."), access{})
	}
	for line := range strings.Lines(diff) {
		if name, ok := strings.CutPrefix(line, "+++ "); ok {
			name, _, _ = strings.Cut(strings.TrimSpace(name), "\t")
			v.write(v.word(strings.TrimPrefix(name, "b/")), access{})
		}
	}
}

// applyPatch is the program that Codex puts on the PATH of its commands.
func (v *invocation) applyPatch() {
	text := v.stdin()
	if len(v.args) > 0 {
		text = v.args[0].Text
	}
	v.codexPatch(text, v.dir, v.whole)
}
