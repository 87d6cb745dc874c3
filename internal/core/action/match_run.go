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
// A pattern such as <resets-data> matches any run with that trait.
type RunPattern struct {
	alternatives map[string][]*program.Command // by program name
	globbed      []*program.Command            // those whose program name is a glob
	traits       Traits                        // a run with any of these matches
}

// ParseRunPattern compiles a pattern such as "git push --force".
func ParseRunPattern(text string) (*RunPattern, error) {
	if strings.HasPrefix(text, "<") && strings.HasSuffix(text, ">") {
		return parseTraitPattern(strings.Trim(text, "<>"))
	}
	alternatives, ok := ExpandBraces(text)
	if !ok {
		return nil, errors.New("the pattern is too long or has too many alternatives")
	}
	p := &RunPattern{alternatives: map[string][]*program.Command{}}
	for _, alternative := range alternatives {
		words, err := patternWords(alternative, text)
		if err != nil {
			return nil, err
		}
		c := program.Parse(program.Name(words[0].Text), words[1:])
		c.Typed = words[0].Text
		if c.Name != "[" && strings.ContainsAny(c.Name, "*?[") {
			p.globbed = append(p.globbed, c)
		} else {
			p.alternatives[c.Name] = append(p.alternatives[c.Name], c)
		}
	}
	return p, nil
}

func parseTraitPattern(name string) (*RunPattern, error) {
	trait, ok := ParseTrait(name)
	if !ok {
		return nil, fmt.Errorf("<%s> is not a trait", name)
	}
	return &RunPattern{traits: trait}, nil
}

// JoinRunPatterns returns a pattern that matches what any of them does, and takes one look-up to try.
func JoinRunPatterns(patterns []*RunPattern) *RunPattern {
	joined := &RunPattern{alternatives: map[string][]*program.Command{}}
	for _, p := range patterns {
		for name, commands := range p.alternatives {
			joined.alternatives[name] = append(joined.alternatives[name], commands...)
		}
		joined.globbed = append(joined.globbed, p.globbed...)
		joined.traits |= p.traits
	}
	return joined
}

// patternWords splits one alternative of a pattern into a program and its arguments.
func patternWords(alternative, pattern string) ([]program.Word, error) {
	var words []program.Word
	for field := range strings.FieldsSeq(alternative) {
		isOperator := slices.Contains([]string{"|", "||", "&&", ";", ">", ">>", "<"}, field)
		if isOperator || strings.ContainsAny(field, `'"`) {
			const advice = "a pattern is one program with plain words and flags"
			return nil, fmt.Errorf("%q holds shell syntax; %s", pattern, advice)
		}
		if !doublestar.ValidatePattern(field) {
			return nil, fmt.Errorf("%q is not a valid glob", field)
		}
		words = append(words, program.Word{Text: field})
	}
	if len(words) == 0 || words[0].Text[0] == '-' {
		return nil, fmt.Errorf("%q does not begin with a program", pattern)
	}
	return words, nil
}

// Match reports whether the action may be what the pattern describes.
func (p *RunPattern) Match(a *Action) bool {
	return a.Command != nil && (a.Traits&p.traits != 0 || p.match(a.Command.Name, a.Command.Fits))
}

// Covers reports whether the action surely is: no word is passed over as the
// possible value of an unknown option, and the program is the usual one of its name.
func (p *RunPattern) Covers(a *Action) bool {
	if a.Command == nil || a.Traits.Has(Unresolved) {
		return false
	}
	return a.Traits&p.traits != 0 || p.match(a.Command.Name, a.Command.SurelyFits)
}

// match reports whether one of the alternatives for the named program fits.
func (p *RunPattern) match(name string, fits func(pattern *program.Command) bool) bool {
	if slices.ContainsFunc(p.alternatives[name], fits) {
		return true
	}
	plain := program.Unversioned(name) // python covers python3.12
	if plain != name && slices.ContainsFunc(p.alternatives[plain], fits) {
		return true
	}
	return slices.ContainsFunc(p.globbed, func(want *program.Command) bool {
		return program.MatchWord(want.Name, name) && fits(want)
	})
}
