package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// LiteralPrograms returns the first word of each simple command in a text. It is nil if the text
// holds anything but those, pipes, lists and redirections, or if it assigns or expands anything.
func LiteralPrograms(command string) (names []string) {
	if len(command) > maxCommand {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return nil
	}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.File, *syntax.Stmt, *syntax.BinaryCmd, *syntax.Redirect:
		case *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		case *syntax.CallExpr:
			if len(node.Args) == 0 {
				return nil
			}
			names = append(names, node.Args[0].Lit())
		default:
			return nil
		}
	}
	return names
}
