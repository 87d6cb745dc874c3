package outside

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// What stands in a word's value for text that is known only once the command runs.
const (
	anything = "\x00" // perhaps several words, and options among them
	aName    = "\x01" // a number or a name such as owner/repo, or nothing
)

func isKnown(value string) bool { return !strings.ContainsAny(value, anything+aName) }

func allKnown(values []string) bool { return isKnown(strings.Join(values, "")) }

// noteVariables lets a command set only variables that mean nothing to the
// shell and that no program inherits.
func (r *reader) noteVariables(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.CallExpr:
		return !slices.ContainsFunc(n.Assigns, func(a *syntax.Assign) bool {
			return a.Index != nil || a.Array != nil || a.Append || len(n.Args) == 0 && !r.noteVariable(a.Name.Value, a.Value)
		})
	case *syntax.WordIter:
		return len(n.Items) > 0 && r.noteVariable(n.Name.Value, n.Items...)
	}
	return true
}

func (r *reader) noteVariable(name string, words ...*syntax.Word) bool {
	const shells = `^(?:(?:BASH|COMP|HIST|LC_|PS|ZSH|OPT|POSIX|SHELL|TEXTDOMAIN|MAIL).*|.*(?:PATH|path|IGNORE|RANDOM|PWD|CMD)|IFS|ENV|HOME|LANG|SECONDS|LINENO|TMOUT|TMPDIR|_)$`
	if _, inherited := r.Env.Vars[name]; inherited || matches(shells, name) {
		return false
	}
	for _, word := range words {
		// One variable set from another could, in a loop, hold what that one is given later.
		fromVariable := word != nil && !every(word, isNoVariable)
		if value := r.value(word); r.variables[name] != anything && !fromVariable && (value == aName || matches(`^\w[\w-]*(?:/\w[\w.-]*)?$`, value)) {
			r.variables[name] = aName
		} else {
			r.variables[name] = anything
		}
	}
	return true
}

func isNoVariable(node syntax.Node) bool {
	_, is := node.(*syntax.ParamExp)
	return !is
}

// isBare accepts $name and ${name}. Several other forms evaluate their text.
func isBare(p *syntax.ParamExp) bool {
	return p.Param != nil && !p.Excl && !p.Length && p.Index == nil && p.Slice == nil && p.Repl == nil && p.Exp == nil && p.Names == 0
}

func (r *reader) values(words []*syntax.Word) (values []string) {
	for _, word := range words {
		values = append(values, r.value(word))
	}
	return values
}

// value is what a program receives for a word.
func (r *reader) value(word *syntax.Word) string {
	if word == nil || len(word.Parts) == 0 {
		return ""
	}
	var text, unquoted string
	for _, part := range word.Parts {
		switch p := part.(type) {
		case *syntax.Lit:
			text, unquoted = text+unescape(p.Value, ""), unquoted+p.Value
		case *syntax.SglQuoted:
			if text += p.Value; p.Dollar {
				return anything
			}
		case *syntax.DblQuoted:
			for _, inner := range p.Parts {
				text += r.expansion(inner)
			}
		default:
			expanded := r.expansion(part)
			if text += expanded; expanded == "" || strings.ContainsAny(expanded, " \t\n*?[") {
				return anything
			}
		}
	}
	if first, ok := word.Parts[0].(*syntax.Lit); ok && strings.HasPrefix(first.Value, "~/") {
		text, unquoted = r.Env.Home+text[1:], unquoted[1:]
	}
	if matches(`^~|[=:]~|\{.*(?:,|\.\.).*\}`, unquoted) || strings.ContainsAny(unquoted, "*?[") && r.mayMatchFiles(text) {
		return anything
	}
	return text
}

// mayMatchFiles lets an unquoted address such as repos/a/b/issues?page=2 through.
func (r *reader) mayMatchFiles(pattern string) bool {
	fixed := pattern[:strings.IndexAny(pattern+"*", "*?["+aName)]
	return !strings.Contains(fixed, "/") || r.resolve(filepath.Dir(fixed+"x")) != nil
}

func (r *reader) expansion(part syntax.WordPart) string {
	switch p := part.(type) {
	case *syntax.Lit:
		return unescape(p.Value, "$`\"\\\n")
	case *syntax.ParamExp:
		if !isBare(p) {
			break
		}
		if value, ok := r.variables[p.Param.Value]; ok {
			return value
		}
		if p.Param.Value == "HOME" {
			return r.Env.Home
		}
	case *syntax.CmdSubst:
		if len(p.Stmts) == 1 {
			return r.output(p.Stmts[0])
		}
	}
	return anything
}

// output knows a here-document passed through cat, and gh's answers that are names.
func (r *reader) output(stmt *syntax.Stmt) string {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return anything
	}
	switch name := call.Args[0].Lit(); {
	case name == "cat" && len(call.Args) == 1 && len(stmt.Redirs) == 1 && stmt.Redirs[0].Op == syntax.Hdoc && stmt.Redirs[0].N == nil:
		document := stmt.Redirs[0]
		if document.Hdoc != nil && len(document.Hdoc.Parts) == 1 && (document.Word.Lit() == "" || !strings.Contains(document.Hdoc.Lit(), `\`)) && document.Hdoc.Lit() != "" {
			return strings.TrimRight(document.Hdoc.Lit(), "\n")
		}
	case name == "gh" && len(stmt.Redirs) == 0 && ghPrintsName(r.values(call.Args[1:])):
		return aName
	}
	return anything
}

// unescape drops the backslash before each of the given characters, or before any if none is given.
func unescape(text, special string) string {
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (special == "" || strings.IndexByte(special, text[i+1]) >= 0) {
			if i++; text[i] == '\n' {
				continue
			}
		}
		plain.WriteByte(text[i])
	}
	return plain.String()
}
