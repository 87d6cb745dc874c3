package program

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// maxMatched is the length in bytes of the longest word that a glob is matched against.
const maxMatched = 4096

// Fits reports whether c may have the subcommands, operands and options of a
// pattern, whose words can be globs. The programs' names are not compared.
func (c *Command) Fits(pattern *Command) bool {
	if !c.hasOptionsOf(pattern) {
		return false
	}
	for _, operands := range c.Spellings {
		respelt := *c
		respelt.Operands = operands
		if respelt.hasWordsOf(pattern, false) {
			return true
		}
	}
	return c.hasWordsOf(pattern, false)
}

// SurelyFits is like [Command.Fits], but passes over no word as the possible
// value of an unknown option, and wants the usual program of its name.
func (c *Command) SurelyFits(pattern *Command) bool {
	return c.hasOptionsOf(pattern) && c.hasWordsOf(pattern, true) && c.isProgram(pattern.Typed)
}

// isProgram tells /usr/bin/make from ./downloads/make.
func (c *Command) isProgram(typed string) bool {
	if strings.Contains(typed, "/") {
		return MatchWord(path.Clean(typed), path.Clean(c.Typed))
	}
	dir, _ := path.Split(c.Typed)
	switch dir {
	case "", "/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/":
		return true
	}
	return typed == "*"
}

func (c *Command) hasOptionsOf(pattern *Command) bool {
	for _, want := range pattern.Options {
		if !slices.ContainsFunc(c.Options, func(have Option) bool { return c.optionFits(have, want) }) {
			return false
		}
	}
	return true
}

func (c *Command) optionFits(have, want Option) bool {
	// The pattern may name a spelling that only the command's subcommand knows.
	isOtherSpelling := want.Row == nil && have.Row != nil && c.findOption(want.Name) == have.Row
	switch {
	case have.Name != want.Name && !isOtherSpelling:
		return false
	case !want.HasValue:
		return have.Value.Text != "false" || have.Row.takesValue()
	case have.HasValue:
		return MatchWord(want.Value.Text, have.Value.Text)
	}
	return have.After < len(c.Operands) && MatchWord(want.Value.Text, c.Operands[have.After].Text)
}

// words lists the subcommands, the operands, and the words of a wrapped command.
func (c *Command) words() []Operand {
	words := make([]Operand, 0, len(c.Subcommands)+len(c.Operands)+len(c.Rest))
	for _, name := range c.Subcommands {
		words = append(words, Operand{Word: Word{Text: name}})
	}
	words = append(words, c.Operands...)
	for _, w := range c.Rest {
		words = append(words, Operand{Word: w})
	}
	return words
}

func (c *Command) hasWordsOf(pattern *Command, surely bool) bool {
	bothHaveSubcommands := len(pattern.Subcommands) > 0 && len(c.Subcommands) > 0
	if bothHaveSubcommands && pattern.Subcommands[0] != c.Subcommands[0] {
		return false
	}
	have := c.words()
	for _, want := range pattern.words() {
		if want.Doubtful && c.hasUnknownOptionWith(want.Text) {
			continue // "--env prod" in the pattern, "--env=prod" in the command
		}
		for len(have) > 0 && !have[0].isAny && !MatchWord(want.Text, have[0].Text) {
			mayPassOver := have[0].Doubtful || want.Doubtful || c.Modes.Has(anyOrder)
			if surely || !mayPassOver {
				return false
			}
			have = have[1:]
		}
		if len(have) == 0 {
			return false
		}
		have = have[1:]
	}
	return true
}

func (c *Command) hasUnknownOptionWith(value string) bool {
	return slices.ContainsFunc(c.Options, func(o Option) bool {
		return o.Row == nil && o.HasValue && MatchWord(value, o.Value.Text)
	})
}

// MatchWord reports whether a word of a pattern, which may be a glob, matches a text.
func MatchWord(glob, text string) bool {
	if glob == text || glob == "*" {
		return true
	}
	return strings.ContainsAny(glob, "*?[") && len(text) <= maxMatched && doublestar.MatchUnvalidated(glob, text)
}
