package outside

import "mvdan.cc/sh/v3/syntax"

// shellsVariables mean something to the shell itself.
const shellsVariables = `^(?:(?:BASH|COMP|HIST|LC_|PS|ZSH|OPT|POSIX|SHELL|TEXTDOMAIN|MAIL).*` +
	`|.*(?:PATH|path|IGNORE|RANDOM|PWD|CMD)` +
	`|IFS|ENV|HOME|LANG|SECONDS|LINENO|TMOUT|TMPDIR|_)$`

// noteVariables lets a command set only variables that mean nothing to the
// shell and that no program inherits.
func (r *checker) noteVariables(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.CallExpr:
		return r.noteAssignments(n)
	case *syntax.WordIter:
		return len(n.Items) > 0 && r.noteVariable(n.Name.Value, n.Items...)
	}
	return true
}

func (r *checker) noteAssignments(call *syntax.CallExpr) bool {
	staySet := len(call.Args) == 0
	for _, a := range call.Assigns {
		if a.Index != nil || a.Array != nil || a.Append {
			return false
		}
		if staySet && !r.noteVariable(a.Name.Value, a.Value) {
			return false
		}
	}
	return true
}

func (r *checker) noteVariable(name string, words ...*syntax.Word) bool {
	_, inherited := r.Env.Vars[name]
	if inherited || matches(shellsVariables, name) {
		return false
	}
	for _, word := range words {
		if r.variables[name] != unknownText && r.isName(word) {
			r.variables[name] = unknownName
		} else {
			r.variables[name] = unknownText
		}
	}
	return true
}

func (r *checker) isName(word *syntax.Word) bool {
	// One variable set from another could, in a loop, hold what that one is given later.
	if word != nil && !every(word, isNoVariable) {
		return false
	}
	value := r.value(word)
	return value == unknownName || matches(`^\w[\w-]*(?:/\w[\w.-]*)?$`, value)
}

func isNoVariable(node syntax.Node) bool {
	_, is := node.(*syntax.ParamExp)
	return !is
}

// isBare accepts $name and ${name}. Several other forms evaluate their text.
func isBare(p *syntax.ParamExp) bool {
	hasPrefix := p.Excl || p.Length || p.Names != 0
	takesPart := p.Index != nil || p.Slice != nil
	rewrites := p.Repl != nil || p.Exp != nil
	isModified := hasPrefix || takesPart || rewrites
	return p.Param != nil && !isModified
}
