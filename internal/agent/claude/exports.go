package claude

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// What hooks write to CLAUDE_ENV_FILE stands in the text of each script, where a command could read it.
// As variables of the process, those values are withheld like any other secret.

// liftExports takes the plain values that a script exports out of the start of its text.
// It leaves a variable alone if anything else there sets it, since the order then counts.
func liftExports(file *syntax.File, start string) (values map[string]string, without string) {
	plain := map[*syntax.Assign]string{}
	for _, statement := range file.Stmts {
		findPlainExports(statement, plain)
	}
	var assignments []*syntax.Assign
	isComputed := map[string]bool{"PATH": true} // which the shell's snapshot sets first
	for node := range syntax.Preorder(file) {
		assignment, ok := node.(*syntax.Assign)
		if !ok || assignment.Naked || int(assignment.End().Offset()) > len(start) {
			continue
		}
		assignments = append(assignments, assignment)
		if _, isPlain := plain[assignment]; !isPlain {
			isComputed[assignment.Name.Value] = true
		}
	}
	values = map[string]string{}
	copied := uint(0)
	for _, assignment := range assignments {
		if !isComputed[assignment.Name.Value] {
			values[assignment.Name.Value] = plain[assignment]
			without += start[copied:assignment.Name.End().Offset()]
			copied = assignment.End().Offset()
		}
	}
	return values, without + start[copied:]
}

// findPlainExports looks only at statements that run whatever else happens.
func findPlainExports(statement *syntax.Stmt, found map[*syntax.Assign]string) {
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		findPlainExports(command.X, found)
		if command.Op == syntax.AndStmt && endsInTrue(command.X) { // as Claude Code joins the file on
			findPlainExports(command.Y, found)
		}
	case *syntax.DeclClause:
		if !exports(command) {
			return
		}
		for _, assignment := range command.Args {
			if value, ok := plainValue(assignment); ok {
				found[assignment] = value
			}
		}
	}
}

func endsInTrue(statement *syntax.Stmt) bool {
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		return command.Op == syntax.OrStmt && endsInTrue(command.Y)
	case *syntax.CallExpr:
		return len(command.Args) > 0 && command.Args[0].Lit() == "true"
	}
	return false
}

func exports(clause *syntax.DeclClause) bool {
	isExportFlag := func(a *syntax.Assign) bool { return a.Name == nil && a.Value != nil && a.Value.Lit() == "-x" }
	return clause.Variant.Value == "export" || slices.ContainsFunc(clause.Args, isExportFlag)
}

func plainValue(assignment *syntax.Assign) (value string, ok bool) {
	if assignment.Naked || assignment.Append || assignment.Value == nil {
		return "", false
	}
	for node := range syntax.Preorder(assignment.Value) {
		switch node := node.(type) {
		case *syntax.Word, *syntax.SglQuoted, *syntax.DblQuoted:
		case *syntax.Lit:
			if strings.HasPrefix(node.Value, "~") || strings.Contains(node.Value, ":~") {
				return "", false
			}
		default:
			return "", false
		}
	}
	fields, err := expand.Fields(nil, assignment.Value)
	if err != nil || len(fields) != 1 {
		return "", false
	}
	return fields[0], true
}
