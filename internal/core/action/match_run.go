package action

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// RunPattern matches run actions: a program, then subcommand words in order,
// then flags in any order or spelling. A word may be a glob or {a,b}.
type RunPattern struct {
	alternatives map[string][]*command // by program name
	globbed      []*command            // those whose program name is a glob
}

// ParseRunPattern compiles a pattern such as "git push --force".
func ParseRunPattern(text string) (*RunPattern, error) {
	alternatives, ok := expandBraces(text)
	if !ok {
		return nil, errors.New("the pattern is too long or has too many alternatives")
	}
	p := &RunPattern{alternatives: map[string][]*command{}}
	for _, alternative := range alternatives {
		var words []word
		for field := range strings.FieldsSeq(alternative) {
			if slices.Contains([]string{"|", "||", "&&", ";", ">", ">>", "<"}, field) || strings.ContainsAny(field, `'"`) {
				return nil, fmt.Errorf("%q holds shell syntax; a pattern is one program with plain words and flags", text)
			}
			if !doublestar.ValidatePattern(field) {
				return nil, fmt.Errorf("%q is not a valid glob", field)
			}
			words = append(words, word{text: field})
		}
		if len(words) == 0 || words[0].text[0] == '-' {
			return nil, fmt.Errorf("%q does not begin with a program", text)
		}
		c := parseCommand(programName(words[0].text), words[1:])
		if c.typed = words[0].text; c.name != "[" && strings.ContainsAny(c.name, "*?[") {
			p.globbed = append(p.globbed, c)
		} else {
			p.alternatives[c.name] = append(p.alternatives[c.name], c)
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
	c := a.command
	if c == nil {
		return false
	}
	matches := func(want *command) bool {
		return c.hasOptionsOf(want) && c.hasWordsOf(want, surely) && (!surely || c.isProgram(want.typed))
	}
	if slices.ContainsFunc(p.alternatives[c.name], matches) {
		return true
	}
	if plain := strings.TrimRight(c.name, "0123456789."); plain != c.name && slices.ContainsFunc(p.alternatives[plain], matches) {
		return true // python covers python3.12
	}
	return slices.ContainsFunc(p.globbed, func(want *command) bool { return matchWord(want.name, c.name) && matches(want) })
}

// isProgram tells /usr/bin/make from ./downloads/make.
func (c *command) isProgram(typed string) bool {
	if strings.Contains(typed, "/") {
		return matchWord(path.Clean(typed), path.Clean(c.typed))
	}
	dir, _ := path.Split(c.typed)
	return typed == "*" || slices.Contains([]string{"", "/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/"}, dir)
}

func (c *command) hasOptionsOf(want *command) bool {
	for _, w := range want.options {
		if !slices.ContainsFunc(c.options, func(o option) bool {
			// The pattern may name a spelling that only the action's subcommand knows.
			same := o.name == w.name || w.row == nil && o.row != nil && c.findOption(w.name) == o.row
			switch {
			case !same || !w.hasValue:
				return same && (o.value.text != "false" || o.row != nil && o.row.role != "")
			case o.hasValue:
				return matchWord(w.value.text, o.value.text)
			}
			return o.after < len(c.operands) && matchWord(w.value.text, c.operands[o.after].text)
		}) {
			return false
		}
	}
	return true
}

// words lists the subcommands, the operands, and the words of a wrapped command.
func (c *command) words() []operand {
	words := make([]operand, 0, len(c.subcommands)+len(c.operands)+len(c.rest))
	for _, name := range c.subcommands {
		words = append(words, operand{word: word{text: name}})
	}
	words = append(words, c.operands...)
	for _, w := range c.rest {
		words = append(words, operand{word: w})
	}
	return words
}

func (c *command) hasWordsOf(want *command, surely bool) bool {
	if len(want.subcommands) > 0 && len(c.subcommands) > 0 && want.subcommands[0] != c.subcommands[0] {
		return false
	}
	have := c.words()
	for _, w := range want.words() {
		if w.doubtful && slices.ContainsFunc(c.options, func(o option) bool { return o.row == nil && o.hasValue && matchWord(w.text, o.value.text) }) {
			continue // "--env prod" in the pattern, "--env=prod" in the command
		}
		for len(have) > 0 && !matchWord(w.text, have[0].text) && !surely && (have[0].doubtful || w.doubtful || c.modes.has(modeAnyOrder)) {
			have = have[1:]
		}
		if len(have) == 0 || !matchWord(w.text, have[0].text) {
			return false
		}
		have = have[1:]
	}
	return true
}

func matchWord(glob, text string) bool {
	return glob == text || glob == "*" || strings.ContainsAny(glob, "*?[") && len(text) <= maxPath && doublestar.MatchUnvalidated(glob, text)
}
