package claude

import (
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"picket/internal/agent/setup"
)

// Script is what Claude Code gives its shell prefix: it restores the user's shell,
// runs the command in an eval, and then saves the folder that it ended in.
type Script struct {
	Text string
	// Command is as the model wrote it. In a script of another form, it is all of the text.
	Command string
	// Exported holds what hooks have exported for each command. [Script.Confined] leaves these values out.
	Exported map[string]string

	setUp      string // the text before the eval, without those values
	start, end int    // of the eval
}

// ReadScript finds the command.
func ReadScript(text string) Script {
	script := Script{Text: text, Command: text}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return script
	}
	for node := range syntax.Preorder(file) {
		statement, isStatement := node.(*syntax.Stmt)
		if !isStatement {
			continue
		}
		if command, ok := evaluatedBy(statement); ok {
			script.Command = command
			script.start = int(statement.Pos().Offset())
			script.end = int(statement.End().Offset())
		}
	}
	script.Exported, script.setUp = liftExports(file, text[:script.start])
	return script
}

func evaluatedBy(statement *syntax.Stmt) (command string, ok bool) {
	run, isRun := statement.Cmd.(*syntax.CallExpr)
	if !isRun || len(run.Args) != 2 || run.Args[0].Lit() != "eval" {
		return "", false
	}
	for node := range syntax.Preorder(run.Args[1]) {
		if _, isVariable := node.(*syntax.ParamExp); isVariable {
			return "", false
		}
	}
	command, err := expand.Literal(nil, run.Args[1])
	return command, err == nil
}

// Confined is the script for the sandbox. Only what stands around the command differs:
//   - The hand-offs' folder returns to the front of PATH, which the restored shell has replaced.
//   - [failureTrap] is taken off, since [AfterFailure] does its work outside.
//   - A profile that cannot save the folder does not fail the command.
func (s Script) Confined() string {
	if s.end == 0 {
		return s.Text
	}
	const (
		first  = "picket_first=${PATH%%:*}\n"
		before = `{ trap - EXIT; case $picket_first in */picket-shims-*) PATH=$picket_first:$PATH;; esac; } && `
	)
	rest := s.Text[s.end:]
	if save, ok := strings.CutPrefix(rest, " && pwd "); ok {
		rest = " && { pwd " + save + " || :; } 2>/dev/null"
	}
	return first + s.setUp + before + s.Text[s.start:s.end] + rest
}

// AfterFailure is the program that takes the place of the prefix once a confined command has failed.
func AfterFailure(status int, binary string) []string {
	script := fmt.Sprintf("(exit %d); %s; exit %[1]d", status, fmt.Sprintf(failureTrap, setup.Quote(binary)))
	return []string{"/bin/sh", "-c", script}
}
