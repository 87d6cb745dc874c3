package outside

import (
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// What stands in a word's value for text that is known only once the command runs.
const (
	unknownText = "\x00" // perhaps several words, and options among them
	unknownName = "\x01" // a number or a name such as owner/repo, or nothing
)

func isKnown(value string) bool { return !strings.ContainsAny(value, unknownText+unknownName) }

func allKnown(values []string) bool { return isKnown(strings.Join(values, "")) }

func (r *checker) values(words []*syntax.Word) (values []string) {
	for _, word := range words {
		values = append(values, r.value(word))
	}
	return values
}

// value is what a program receives for a word.
func (r *checker) value(word *syntax.Word) string {
	if word == nil || len(word.Parts) == 0 {
		return ""
	}
	var text, unquoted string
	for _, part := range word.Parts {
		piece, isOneWord := r.partValue(part)
		if !isOneWord {
			return unknownText
		}
		text += piece
		if literal, ok := part.(*syntax.Lit); ok {
			unquoted += literal.Value
		}
	}
	if first, ok := word.Parts[0].(*syntax.Lit); ok && strings.HasPrefix(first.Value, "~/") {
		text = r.Env.Home + text[1:]
		unquoted = unquoted[1:]
	}
	hasTildeOrBraces := matches(`^~|[=:]~|\{.*(?:,|\.\.).*\}`, unquoted)
	isGlob := strings.ContainsAny(unquoted, "*?[") && r.mayMatchFiles(text)
	if hasTildeOrBraces || isGlob {
		return unknownText
	}
	return text
}

// partValue also reports whether the part surely stays within its word.
func (r *checker) partValue(part syntax.WordPart) (text string, isOneWord bool) {
	switch p := part.(type) {
	case *syntax.Lit:
		return unescape(p.Value, ""), true
	case *syntax.SglQuoted:
		return p.Value, !p.Dollar
	case *syntax.DblQuoted:
		for _, inner := range p.Parts {
			text += r.expansion(inner)
		}
		return text, true
	}
	text = r.expansion(part)
	return text, text != "" && !strings.ContainsAny(text, " \t\n*?[")
}

// mayMatchFiles lets an unquoted address such as repos/a/b/issues?page=2 through.
func (r *checker) mayMatchFiles(pattern string) bool {
	fixed := pattern
	if end := strings.IndexAny(pattern, "*?["+unknownName); end >= 0 {
		fixed = pattern[:end]
	}
	if !strings.Contains(fixed, "/") {
		return true
	}
	return r.resolve(filepath.Dir(fixed)) != nil
}

func (r *checker) expansion(part syntax.WordPart) string {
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
	return unknownText
}

// output knows a here-document passed through cat, and gh's answers that are names.
func (r *checker) output(stmt *syntax.Stmt) string {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return unknownText
	}
	switch call.Args[0].Lit() {
	case "cat":
		if len(call.Args) == 1 && len(stmt.Redirs) == 1 {
			return hereDocument(stmt.Redirs[0])
		}
	case "gh":
		if len(stmt.Redirs) == 0 && ghPrintsName(r.values(call.Args[1:])) {
			return unknownName
		}
	}
	return unknownText
}

// hereDocument returns the text of a here-document on standard input, if the shell expands nothing in it.
func hereDocument(redirect *syntax.Redirect) string {
	if redirect.Op != syntax.Hdoc || redirect.N != nil || redirect.Hdoc == nil {
		return unknownText
	}
	text := redirect.Hdoc.Lit()
	isQuoted := redirect.Word.Lit() == ""
	hasEscapes := !isQuoted && strings.Contains(text, `\`)
	if len(redirect.Hdoc.Parts) != 1 || text == "" || hasEscapes {
		return unknownText
	}
	return strings.TrimRight(text, "\n")
}

// unescape drops the backslash before each of the given characters, or before any if none is given.
func unescape(text, special string) string {
	isEscapable := func(c byte) bool { return special == "" || strings.IndexByte(special, c) >= 0 }
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && isEscapable(text[i+1]) {
			i++
			if text[i] == '\n' {
				continue
			}
		}
		plain.WriteByte(text[i])
	}
	return plain.String()
}
