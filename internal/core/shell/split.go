package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/action"
	"picket/internal/core/hole"
)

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

// splitter builds the fields of one word.
type splitter struct {
	done    []field
	current field
}

// split expands one word and splits what was not quoted.
func (e *expansion) split(w *syntax.Word) []field {
	var s splitter
	for i, part := range w.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text := part.Value
			if i == 0 {
				// After braces, the rest of the tilde's word is in the next part.
				whole := len(w.Parts) == 1 || startsWithSlash(w.Parts[1])
				text = e.addTilde(&s.current, text, whole)
			}
			s.current.literal(text)
		case *syntax.DblQuoted:
			e.addQuoted(&s, part)
		case *syntax.ExtGlob:
			s.current.bare("*") // no narrower than any extended glob
		case *syntax.ParamExp, *syntax.CmdSubst:
			e.addUnquoted(&s, e.partText(part))
		default:
			s.current.quoted(e.partText(part))
		}
	}
	e.endField(&s)
	return s.done
}

func (e *expansion) endField(s *splitter) {
	e.spend(stepWork + len(s.current.text))
	if s.current.exists {
		s.done = append(s.done, s.current)
	}
	s.current = field{}
}

// addTilde expands the ~ at the start of a word or after its NAME=, and returns the rest of the text.
func (e *expansion) addTilde(f *field, text string, whole bool) string {
	name, value, assigns := strings.Cut(text, "=~")
	if assigns && syntax.ValidName(name) {
		f.bare(name + "=")
		text = "~" + value
	}
	home, rest := e.tilde(text, whole)
	if home != "" {
		f.quoted(home)
	}
	return rest
}

// addQuoted starts a new field only between the elements of an array.
func (e *expansion) addQuoted(s *splitter, quoted *syntax.DblQuoted) {
	if len(quoted.Parts) == 0 {
		s.current.exists = true
	}
	for _, inner := range quoted.Parts {
		for i, text := range e.part(inner) {
			if i > 0 {
				e.endField(s)
			}
			s.current.quoted(text)
		}
	}
}

// addUnquoted splits the result of an expansion at the characters of IFS.
func (e *expansion) addUnquoted(s *splitter, text string) {
	separators := e.value(e.state, "IFS")
	if hole.In(separators) {
		separators = blanks
	}
	for {
		i := strings.IndexAny(text, separators)
		if i < 0 || len(s.done) > stepWork && e.spent() {
			s.current.bare(text)
			return
		}
		s.current.bare(text[:i])
		e.endField(s)
		text = text[i+1:]
	}
}

func startsWithSlash(part syntax.WordPart) bool {
	lit, ok := part.(*syntax.Lit)
	return ok && (lit.Value == "" || lit.Value[0] == '/')
}
