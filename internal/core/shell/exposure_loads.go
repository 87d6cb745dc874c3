package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/action"
	"picket/internal/core/program"
)

// findLoads marks the reads of source FILE, --env-file FILE and export $(cat FILE | xargs).
func (e *exposer) findLoads(file *syntax.File) {
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.CallExpr:
			e.loadsOfCall(node.Args)
		case *syntax.DeclClause:
			for _, arg := range node.Args {
				if node.Variant.Value == "export" && arg.Name == nil && arg.Value != nil {
					e.loadsOfSubstitution(arg.Value)
				}
			}
		}
	}
}

func (e *exposer) loadsOfCall(args []*syntax.Word) {
	for i := 1; i < len(args); i++ {
		before := args[i-1].Lit()
		isSourced := i == 1 && (before == "source" || before == ".")
		isEnvFile := before == "--env-file" || strings.HasPrefix(args[i].Lit(), "--env-file=")
		if i == 1 && before == "env" && len(args) > 2 {
			e.loadsOfSubstitution(args[i])
		}
		if !isSourced && !isEnvFile || nestsCommand(args[i]) {
			continue
		}
		for _, k := range e.within(args[i]) {
			// A program that is known to read such a file, as gh does, sends it.
			e.Loaded[k] = isSourced || e.actions[k].Traits.Has(action.Guessed)
		}
	}
}

func (e *exposer) loadsOfSubstitution(w *syntax.Word) {
	substitution, ok := w.Parts[0].(*syntax.CmdSubst)
	if !ok || len(w.Parts) > 1 || len(substitution.Stmts) != 1 {
		return
	}
	stages, ok := stagesOf(substitution.Stmts[0])
	if !ok || !all(stages, onlyDiscards) {
		return
	}
	caused := e.within(substitution)
	passesLines := func(i int) bool {
		a := e.actions[i]
		joins := isRunOf(a, "xargs") && len(a.Argv) == 1
		views := a.Kind == action.Run && isViewer(a.Command)
		return a.Kind == action.Read || joins || views
	}
	if all(caused, passesLines) {
		for _, i := range caused {
			e.Loaded[i] = true
		}
	}
}

// printsVariables reports whether the command visibly prints or sends what may have come from a loaded file.
func (e *exposer) printsVariables(file *syntax.File) bool {
	if slices.ContainsFunc(e.actions, dumpsVariables) {
		return true
	}
	prints := false
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.DeclClause:
			prints = prints || node.Variant.Value != "export" || !slices.ContainsFunc(node.Args, isAssignment)
		case *syntax.CallExpr:
			return !e.takesSettings(node)
		case *syntax.ParamExp:
			prints = prints || !isEveryday(node)
		case *syntax.ArithmExp: // it takes a variable by its bare name
			prints = true
		}
		return !prints
	})
	return prints
}

func isAssignment(arg *syntax.Assign) bool {
	return arg.Name != nil || arg.Value != nil && arg.Value.Lit() == ""
}

func isEveryday(expansion *syntax.ParamExp) bool {
	everyday := []string{"?", "!", "$", "HOME", "PWD", "PATH", "TMPDIR", "USER", "PORT"}
	return expansion.Param != nil && !expansion.Excl && slices.Contains(everyday, expansion.Param.Value)
}

// takesSettings reports whether a simple command is a database's client, or a program that
// is not known. Such a one could as well take the variables from its environment.
func (e *exposer) takesSettings(cmd *syntax.CallExpr) bool {
	caused := e.within(cmd)
	return len(caused) > 0 && all(caused, func(i int) bool {
		a := e.actions[i]
		if a.Kind != action.Run {
			return true
		}
		isUnknown := a.Traits.Has(action.Opaque) && !a.Traits.Has(action.Unresolved)
		return isUnknown || a.Command.Modes.Has(program.SQL)
	})
}

func dumpsVariables(a action.Action) bool {
	if a.Kind != action.Run {
		return strings.HasSuffix(a.Path, "/environ")
	}
	c := a.Command
	namesEnvironment := func(arg string) bool { return strings.Contains(strings.ToLower(arg), "env") }
	switch {
	case isRunOf(a, "printenv", "envsubst", "compgen", "eval", "ps", "declare", "typeset", "export"):
		return true
	case isRunOf(a, "env"):
		return len(c.Rest) == 0
	case isRunOf(a, "set"):
		return len(a.Argv) == 1 || slices.ContainsFunc(a.Argv[1:], tracesShell)
	case isRunOf(a, "awk", "gawk", "jq", "yq"):
		return slices.ContainsFunc(a.Argv[1:], namesEnvironment)
	case c.Modes.Has(program.Shell) && !c.Modes.Has(program.SameShell):
		return c.Has("-c", "-x", "-v") || len(c.Rest) == 0
	case c.Modes.Has(program.Interpreter):
		fromInput := len(a.Argv) == 1 || a.Argv[1] == "-"
		return fromInput || c.Modes.Has(program.Scripted) && slices.ContainsFunc(a.Argv[1:], namesEnvironment)
	}
	return false
}

func tracesShell(arg string) bool {
	byLetter := strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, "xv")
	return byLetter || arg == "xtrace" || arg == "verbose"
}
