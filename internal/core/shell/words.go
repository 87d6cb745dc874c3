package shell

import (
	"fmt"
	"path"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/hole"
)

// expansion expands words in one state, which ${name:=value} can change.
type expansion struct {
	*analyzer
	state *state
	in    string // what a command substitution can read
}

// fields expands braces, tildes, parameters, substitutions and globs.
func (e *expansion) fields(words []*syntax.Word) []word {
	fields := make([]word, 0, len(words))
	for _, w := range words {
		span := e.spanOf(w)
		text := w.Lit()
		if text != "" && !strings.ContainsAny(text, `\~*?[{`) {
			e.spend(len(text))
			fields = append(fields, word{Text: text, Span: span})
			continue
		}
		for _, alternative := range e.braces(w) {
			for _, f := range e.split(alternative) {
				fields = e.glob(fields, f, span)
			}
		}
	}
	return fields
}

func (e *expansion) braces(w *syntax.Word) []*syntax.Word {
	opened := 0
	for _, part := range w.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			opened += strings.Count(lit.Value, "{")
		}
	}
	if opened == 0 {
		return []*syntax.Word{w}
	}
	if opened > maxDepth {
		return e.tooManyBraces(nil, w)
	}
	split := *w // the tree is followed again in a loop, so it must not change
	hasBraces := syntax.SplitBraces(&split)
	if !hasBraces {
		return []*syntax.Word{w}
	}
	var all []*syntax.Word
	size := int(w.End().Offset() - w.Pos().Offset())
	for alternative, err := range expand.BracesSeq(nil, &split) {
		e.spend(stepWork + size)
		if err != nil || len(all) >= maxFields || e.spent() {
			return e.tooManyBraces(all, w)
		}
		all = append(all, alternative)
	}
	return all
}

// tooManyBraces returns the first few alternatives, and the word itself for the rest.
func (e *expansion) tooManyBraces(alternatives []*syntax.Word, w *syntax.Word) []*syntax.Word {
	e.limit(fmt.Sprintf("braces expand past the limit of %d words", maxFields))
	return append(alternatives[:min(len(alternatives), stepWork)], w)
}

// tilde splits off and expands a leading ~ or ~user. Unless the text is the
// whole of that prefix's word, a slash must end the prefix.
func (e *expansion) tilde(text string, whole bool) (home, rest string) {
	prefix, _, hasSlash := strings.Cut(text, "/")
	user, isTilde := strings.CutPrefix(prefix, "~")
	if !isTilde || !hasSlash && !whole {
		return "", text
	}
	rest = text[len(prefix):]
	switch {
	case user == "":
		return e.valueOrHole(e.state, "HOME"), rest
	case user == "+":
		return e.state.cwd, rest
	case user == "-":
		return e.valueOrHole(e.state, "OLDPWD"), rest
	case user == path.Base(e.Home) || user == e.Vars["USER"]:
		return e.Home, rest
	case user == "root":
		return "/root", rest
	case syntax.ValidName(strings.NewReplacer("-", "", ".", "").Replace(user)):
		return path.Join(path.Dir(e.Home), user), rest
	}
	return "", text
}

// text expands a word that is neither split nor globbed, such as an assignment's value.
func (e *expansion) text(w *syntax.Word) string {
	if w == nil {
		return ""
	}
	var text strings.Builder
	for i, part := range w.Parts {
		lit, isLiteral := part.(*syntax.Lit)
		switch {
		case !isLiteral:
			text.WriteString(e.partText(part))
		case i == 0:
			home, rest := e.tilde(lit.Value, len(w.Parts) == 1)
			text.WriteString(home + unescape(rest, ""))
		default:
			text.WriteString(unescape(lit.Value, ""))
		}
	}
	e.spend(text.Len())
	return text.String()
}

// partText is part as one text.
func (e *expansion) partText(part syntax.WordPart) string { return strings.Join(e.part(part), " ") }

// part expands a part as if it stood in double quotes. Only an array gives several texts.
func (e *expansion) part(part syntax.WordPart) []string {
	switch part := part.(type) {
	case *syntax.Lit:
		return []string{unescape(part.Value, "$`\\\"")}
	case *syntax.SglQuoted:
		return []string{singleQuoted(part)}
	case *syntax.DblQuoted:
		var text strings.Builder
		for _, inner := range part.Parts {
			text.WriteString(e.partText(inner))
		}
		return []string{text.String()}
	case *syntax.ParamExp:
		if e.atMaxDepth() {
			break
		}
		e.depth++
		values := e.parameter(part)
		e.depth--
		return values
	case *syntax.ArithmExp:
		if part.X != nil && !e.atMaxDepth() {
			e.depth++
			e.substitutions(part.X, e.state)
			e.depth--
		}
		return []string{hole.Name}
	case *syntax.CmdSubst:
		return []string{strings.TrimRight(e.output(part.Stmts, e.in), "\n")}
	case *syntax.ProcSubst:
		return []string{e.processSubstitution(part)}
	}
	return []string{hole.Any}
}

func singleQuoted(part *syntax.SglQuoted) string {
	if !part.Dollar {
		return part.Value
	}
	text, err := expand.Literal(&expand.Config{}, &syntax.Word{Parts: []syntax.WordPart{part}})
	if err != nil {
		return hole.Any
	}
	return text
}

// processSubstitution returns the name of a file that holds the commands' output.
func (e *expansion) processSubstitution(part *syntax.ProcSubst) string {
	in := e.in
	if part.Op == syntax.CmdOut {
		in = hole.Any
	}
	text := e.output(part.Stmts, in)
	name := fmt.Sprintf("/dev/fd/%d", 63+len(e.written))
	e.store(name, text, false)
	return name
}

func (e *expansion) output(stmts []*syntax.Stmt, in string) string {
	var out strings.Builder
	e.subshell(stmts, states{e.state}, streams{in: in, out: &out})
	return out.String()
}
