package shell

import (
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/program"
)

func (a *analyzer) codexPatch(text, dir string, span program.Span) {
	var last word
	for line := range strings.Lines(text) {
		marker, name := action.PatchHeader(line)
		file := word{Text: name, Span: span}
		switch marker {
		case "":
			continue
		case action.PatchDelete:
			a.touch(action.Delete, dir, file, access{entry: true})
		case action.PatchMove: // the content goes along, as with mv
			a.touch(action.Read, dir, last, access{})
			a.touch(action.Delete, dir, last, access{entry: true})
			fallthrough
		default:
			a.touch(action.Write, dir, file, access{})
		}
		last = file
	}
	if last.Text == "" {
		a.giveUp(action.Unparsed, "the files that the patch changes cannot be worked out")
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
