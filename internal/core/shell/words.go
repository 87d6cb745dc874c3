package shell

import (
	"fmt"
	"path"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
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
		if text := w.Lit(); text != "" && !strings.ContainsAny(text, `\~*?[{`) {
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
	split := *w // the tree is followed again in a loop, so it must not change
	if opened <= maxDepth && !syntax.SplitBraces(&split) {
		return []*syntax.Word{w}
	}
	var all []*syntax.Word
	complete := opened <= maxDepth
	if size := int(w.End().Offset() - w.Pos().Offset()); complete {
		for alternative, err := range expand.BracesSeq(nil, &split) {
			e.spend(stepWork + size)
			if complete = err == nil && len(all) < maxFields && !e.spent(); !complete {
				break
			}
			all = append(all, alternative)
		}
	}
	if !complete {
		e.limit(fmt.Sprintf("braces expand past the limit of %d words", maxFields))
		return append(all[:min(len(all), stepWork)], w)
	}
	return all
}

// field is an argument before globbing. In pattern, what was quoted is escaped.
type field struct {
	text, pattern []byte
	globs, exists bool
}

func (f *field) quoted(text string) {
	f.exists = true
	f.text = append(f.text, text...)
	if len(f.text) > action.MaxPath {
		return
	}
	for i := range len(text) {
		if strings.IndexByte(`*?[]\{}`, text[i]) >= 0 {
			f.pattern = append(f.pattern, '\\')
		}
		f.pattern = append(f.pattern, text[i])
	}
}

func (f *field) bare(text string) {
	f.exists = f.exists || text != ""
	f.globs = f.globs || strings.ContainsAny(text, "*?[")
	f.text = append(f.text, text...)
	f.pattern = append(f.pattern, text...)
}

func (f *field) literal(text string) {
	for {
		before, after, found := strings.Cut(text, `\`)
		if !found || after == "" {
			f.bare(text)
			return
		}
		f.bare(before)
		f.quoted(after[:1])
		text = after[1:]
	}
}

// split expands one word and splits what was not quoted.
func (e *expansion) split(w *syntax.Word) []field {
	var done []field
	var f field
	end := func() {
		if e.spend(stepWork + len(f.text)); f.exists {
			done = append(done, f)
		}
		f = field{}
	}
	for i, part := range w.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text := part.Value
			if i == 0 {
				if name, value, ok := strings.Cut(text, "=~"); ok && syntax.ValidName(name) {
					f.bare(name + "=")
					text = "~" + value
				}
				// After braces, the rest of the tilde's word is in the next part.
				home, rest := e.tilde(text, len(w.Parts) == 1 || startsWithSlash(w.Parts[1]))
				if text = rest; home != "" {
					f.quoted(home)
				}
			}
			f.literal(text)
		case *syntax.DblQuoted:
			f.exists = f.exists || len(part.Parts) == 0
			for _, inner := range part.Parts {
				for j, text := range e.part(inner) {
					if j > 0 {
						end()
					}
					f.quoted(text)
				}
			}
		case *syntax.ExtGlob:
			f.bare("*") // no narrower than any extended glob
		case *syntax.ParamExp, *syntax.CmdSubst:
			text := strings.Join(e.part(part), " ")
			separators := e.value(e.state, "IFS")
			if hole.In(separators) {
				separators = blanks
			}
			for {
				j := strings.IndexAny(text, separators)
				if j < 0 || len(done) > stepWork && e.spent() {
					f.bare(text)
					break
				}
				f.bare(text[:j])
				end()
				text = text[j+1:]
			}
		default:
			f.quoted(strings.Join(e.part(part), " "))
		}
	}
	end()
	return done
}

func startsWithSlash(part syntax.WordPart) bool {
	lit, ok := part.(*syntax.Lit)
	return ok && (lit.Value == "" || lit.Value[0] == '/')
}

// tilde splits off and expands a leading ~ or ~user.
func (e *expansion) tilde(text string, whole bool) (home, rest string) {
	user, _, slash := strings.Cut(text, "/")
	if !strings.HasPrefix(user, "~") || !slash && !whole {
		return "", text
	}
	rest = text[len(user):]
	switch user = user[1:]; {
	case user == "":
		return e.orHole("HOME"), rest
	case user == "+":
		return e.state.cwd, rest
	case user == "-":
		return e.orHole("OLDPWD"), rest
	case user == path.Base(e.Home) || user == e.Vars["USER"]:
		return e.Home, rest
	case user == "root":
		return "/root", rest
	case syntax.ValidName(strings.NewReplacer("-", "", ".", "").Replace(user)):
		return path.Join(path.Dir(e.Home), user), rest
	}
	return "", text
}

func (e *expansion) orHole(name string) string {
	if value := e.value(e.state, name); value != "" {
		return value
	}
	return hole.Any
}

// text expands a word that is neither split nor globbed, such as an assignment's value.
func (e *expansion) text(w *syntax.Word) string {
	if w == nil {
		return ""
	}
	var text strings.Builder
	for i, part := range w.Parts {
		lit, ok := part.(*syntax.Lit)
		if !ok {
			text.WriteString(strings.Join(e.part(part), " "))
			continue
		}
		home, rest := "", lit.Value
		if i == 0 {
			home, rest = e.tilde(rest, len(w.Parts) == 1)
		}
		text.WriteString(home + unescape(rest, ""))
	}
	e.spend(text.Len())
	return text.String()
}

// part expands a part as if it stood in double quotes. Only an array gives several texts.
func (e *expansion) part(part syntax.WordPart) []string {
	switch part := part.(type) {
	case *syntax.Lit:
		return []string{unescape(part.Value, "$`\\\"")}
	case *syntax.SglQuoted:
		if !part.Dollar {
			return []string{part.Value}
		}
		if text, err := expand.Literal(&expand.Config{}, &syntax.Word{Parts: []syntax.WordPart{part}}); err == nil {
			return []string{text}
		}
	case *syntax.DblQuoted:
		var text strings.Builder
		for _, inner := range part.Parts {
			text.WriteString(strings.Join(e.part(inner), " "))
		}
		return []string{text.String()}
	case *syntax.ParamExp:
		if e.enter() {
			defer func() { e.depth-- }()
			return e.parameter(part)
		}
	case *syntax.ArithmExp:
		if part.X != nil && e.enter() {
			e.substitutions(part.X, e.state)
			e.depth--
		}
		return []string{hole.Name}
	case *syntax.CmdSubst:
		return []string{strings.TrimRight(e.output(part.Stmts, e.in), "\n")}
	case *syntax.ProcSubst:
		in := e.in
		if part.Op == syntax.CmdOut {
			in = hole.Any
		}
		text := e.output(part.Stmts, in)
		name := fmt.Sprintf("/dev/fd/%d", 63+len(e.written))
		e.store(name, text, false)
		return []string{name}
	}
	return []string{hole.Any}
}

func (e *expansion) output(stmts []*syntax.Stmt, in string) string {
	var out strings.Builder
	e.subshell(stmts, states{e.state}, streams{in: in, out: &out})
	return out.String()
}

// unescape drops the backslash before the given characters, or before any if none are given.
func unescape(text, special string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (special == "" || strings.IndexByte(special, text[i+1]) >= 0) {
			i++
		}
		plain = append(plain, text[i])
	}
	return string(plain)
}

// word is one argument, after expansion.
type word = program.Word
