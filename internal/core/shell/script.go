package shell

import (
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// script follows a shell or an interpreter that takes its code from -c, a file or standard input.
func (v *invocation) script() {
	isShell := v.Modes.Has(program.Shell)
	if isShell && v.Has("-c") {
		v.commandString()
		return
	}
	if v.Modes.Has(program.Lists) { // a syntax check
		return
	}
	code, args := v.scriptCode()
	if hole.In(code.Text) || !isShell {
		v.guessAll(args)
	}
	switch {
	case !isShell:
		v.inline(code)
	case v.Modes.Has(program.SameShell):
		result := v.shellCode(code, v.state, v.io)
		v.result = &result
	default:
		v.inShell(code, args)
	}
}

// commandString follows sh -c CODE NAME ARGUMENT...
func (v *invocation) commandString() {
	args := v.Rest
	if len(args) == 0 {
		return
	}
	s := v.child().set(varArgs, program.Texts(args[min(2, len(args)):])...)
	if len(args) > 1 {
		s = s.set("0", args[1].Text)
	}
	v.subshellCode(args[0], s, v.io)
}

// scriptCode returns the script's text, as far as it is known, and its arguments.
func (v *invocation) scriptCode() (code word, args []word) {
	shellReadsStdin := v.Modes.Has(program.Shell) && v.Has("-s")
	phpReadsStdin := v.Name == "php" && v.Dashes == 0
	if len(v.Rest) == 0 || shellReadsStdin || phpReadsStdin {
		return v.word(v.stdin()), v.Rest
	}
	file := v.Rest[0]
	if action.SchemeLength(file.Text) > 0 && !strings.HasPrefix(file.Text, "file:") {
		v.reach(action.HostOf(file.Text), file.Span)
		return v.word(hole.Foreign), v.Rest
	}
	code = file.With(v.read(file, access{}))
	if file.Text == "/dev/fd/0" || file.Text == "/proc/self/fd/0" {
		code.Text = v.stdin()
	}
	isStream := strings.HasPrefix(file.Text, "/dev/") || file.Text == "-"
	if code.Text == hole.Any && !isStream {
		code.Text = hole.FileText // generated, like any script that a build runs
	}
	return code, v.Rest[1:]
}

// runWritten follows a script that the same command wrote or downloaded.
func (v *invocation) runWritten(file word) {
	text := v.content(v.resolve(file.Text))
	if text == hole.FileText {
		return
	}
	code := file.With(text)
	first, _, _ := strings.Cut(code.Text, "\n")
	switch {
	case hole.StartsUnknown(text) && !strings.HasPrefix(text, hole.FileText):
		v.markIfForeign(code.Text)
	case strings.HasPrefix(first, "#!") && !strings.Contains(first+" ", "sh "):
		v.inline(code)
	default:
		v.inShell(code, v.args)
	}
}
