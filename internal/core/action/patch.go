package action

import "strings"

// PatchTool is Codex's tool for changing files. Its argument "command" is the patch.
const PatchTool = "apply_patch"

// The lines of a patch that name a file.
const (
	PatchAdd    = "*** Add File:"
	PatchUpdate = "*** Update File:"
	PatchDelete = "*** Delete File:"
	PatchMove   = "*** Move to:"
)

// PatchHeader returns the marker and the path of a line that names a file. Codex
// takes an indented one in some places, so one counts in all.
func PatchHeader(line string) (marker, name string) {
	line = strings.TrimSpace(line)
	for _, marker := range []string{PatchAdd, PatchUpdate, PatchDelete, PatchMove} {
		if name, ok := strings.CutPrefix(line, marker); ok {
			return marker, strings.TrimSpace(name)
		}
	}
	return "", ""
}

// PatchedFiles lists the paths that a patch names, as it spells them.
func PatchedFiles(patch string) (names []string) {
	for line := range strings.Lines(patch) {
		if marker, name := PatchHeader(line); marker != "" {
			names = append(names, name)
		}
	}
	return names
}

func (a *analyzer) codexPatch(text, dir string, span Span) {
	var last word
	for line := range strings.Lines(text) {
		marker, name := PatchHeader(line)
		file := word{text: name, span: span}
		switch marker {
		case "":
			continue
		case PatchDelete:
			a.touch(Delete, dir, file, access{entry: true})
		case PatchMove: // the content goes along, as with mv
			a.touch(Read, dir, last, access{})
			a.touch(Delete, dir, last, access{entry: true})
			fallthrough
		default:
			a.touch(Write, dir, file, access{})
		}
		last = file
	}
	if last.text == "" {
		a.giveUp(Unparsed, "the files that the patch changes cannot be worked out")
	}
}

// applyPatch is the program that Codex puts on the PATH of its commands.
func (v *invocation) applyPatch() {
	text := v.stdin()
	if len(v.args) > 0 {
		text = v.args[0].text
	}
	v.codexPatch(text, v.dir, v.whole)
}
