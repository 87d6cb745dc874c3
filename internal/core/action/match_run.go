package action

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"picket/internal/core/program"
)

// RunPattern matches run actions: a program, then subcommand words in order,
// then flags in any order or spelling. A word may be a glob or {a,b}.
type RunPattern struct {
	alternatives map[string][]*program.Command // by program name
	globbed      []*program.Command            // those whose program name is a glob
}

// ParseRunPattern compiles a pattern such as "git push --force".
func ParseRunPattern(text string) (*RunPattern, error) {
	alternatives, ok := ExpandBraces(text)
	if !ok {
		return nil, errors.New("the pattern is too long or has too many alternatives")
	}
	p := &RunPattern{alternatives: map[string][]*program.Command{}}
	for _, alternative := range alternatives {
		var words []program.Word
		for field := range strings.FieldsSeq(alternative) {
			if slices.Contains([]string{"|", "||", "&&", ";", ">", ">>", "<"}, field) || strings.ContainsAny(field, `'"`) {
				return nil, fmt.Errorf("%q holds shell syntax; a pattern is one program with plain words and flags", text)
			}
			if !doublestar.ValidatePattern(field) {
				return nil, fmt.Errorf("%q is not a valid glob", field)
			}
			words = append(words, program.Word{Text: field})
		}
		if len(words) == 0 || words[0].Text[0] == '-' {
			return nil, fmt.Errorf("%q does not begin with a program", text)
		}
		c := program.Parse(program.Name(words[0].Text), words[1:])
		if c.Typed = words[0].Text; c.Name != "[" && strings.ContainsAny(c.Name, "*?[") {
			p.globbed = append(p.globbed, c)
		} else {
			p.alternatives[c.Name] = append(p.alternatives[c.Name], c)
		}
	}
	return p, nil
}

// Match reports whether the action may be what the pattern describes.
func (p *RunPattern) Match(a *Action) bool { return p.match(a, false) }

// Covers reports whether the action surely is: no word is passed over as the
// possible value of an unknown option, and the program is the usual one of its name.
func (p *RunPattern) Covers(a *Action) bool { return !a.Traits.Has(Unresolved) && p.match(a, true) }

func (p *RunPattern) match(a *Action, surely bool) bool {
	c := a.Command
	if c == nil {
		return false
	}
	matches := func(want *program.Command) bool {
		return c.HasOptionsOf(want) && c.HasWordsOf(want, surely) && (!surely || c.IsProgram(want.Typed))
	}
	if slices.ContainsFunc(p.alternatives[c.Name], matches) {
		return true
	}
	if plain := strings.TrimRight(c.Name, "0123456789."); plain != c.Name && slices.ContainsFunc(p.alternatives[plain], matches) {
		return true // python covers python3.12
	}
	return slices.ContainsFunc(p.globbed, func(want *program.Command) bool { return program.MatchWord(want.Name, c.Name) && matches(want) })
}
