// Package program knows what programs do with their arguments. That knowledge is
// the table in programs.txt. Start with [Parse], which sorts out a command line
// with its help, both for the shell interpreter and for run patterns.
package program

import (
	"path"
	"slices"
	"strings"

	"picket/internal/core/hole"
)

// Command is a program's arguments, sorted out with the help of the table.
type Command struct {
	Name        string
	Typed       string // the name with its folder, if one was given
	Args        []Word // as they were given
	Rows        []*Row // the program's, then its subcommands'; none if it is unknown
	Subcommands []string
	Options     []Option
	Operands    []Operand
	Rest        []Word // what follows an operand that ends the options, such as a wrapped command
	Dashes      int    // how many operands came before "--", or -1
	Globals     int    // how many arguments came before the first subcommand
	Modes       Modes
	// Spellings are other lists of operands that say the same, as "origin main" does for a bare git push.
	Spellings [][]Operand
}

// Option is one option of a [Command].
type Option struct {
	Name     string
	Row      *OptionRow // nil if the table does not have it
	Value    Word
	HasValue bool
	After    int // how many operands came before it
}

// Role returns what the program does with the option's value, if it has one and the table says.
func (o Option) Role() Role {
	if o.Row == nil || !o.HasValue {
		return ""
	}
	return o.Row.role
}

// Operand is an argument that is neither an option nor a subcommand.
type Operand struct {
	Word
	Role Role
	// Doubtful marks an operand that may be the value of the unknown option before it.
	Doubtful bool

	isAny bool // it stands for every word
}

// Name drops a program's folder, the ".exe" of a Windows program under WSL, and
// the version in npx's "name@1.2".
func Name(text string) string {
	name := path.Base(text)
	switch path.Ext(name) {
	case ".exe", ".EXE", ".cmd", ".CMD":
		name = strings.ToLower(name[:len(name)-len(".exe")])
	}
	i := strings.LastIndexByte(name, '@')
	if i > 0 {
		return name[:i]
	}
	return name
}

// Known reports whether the table has the program.
func (c *Command) Known() bool { return c.Rows != nil }

// Row returns the row of the innermost subcommand.
func (c *Command) Row() *Row {
	if c.Rows == nil {
		return &Row{}
	}
	return c.Rows[len(c.Rows)-1]
}

// operandRows leaves out the pattern or script when an option has supplied it.
func (c *Command) operandRows() []operandRow {
	rows := c.Row().operands
	if len(rows) == 0 || !c.Modes.Has(Scripted) {
		return rows
	}
	if rows[0].role == RolePattern || rows[0].role == RoleScript {
		return rows[1:]
	}
	return rows
}

// RestRole is the role of the operand that ends the options, if the program has one.
func (c *Command) RestRole() Role {
	rows := c.operandRows()
	if len(c.Operands) >= len(rows) {
		return ""
	}
	role := rows[len(c.Operands)].role
	switch role {
	case RoleCommand, RoleShellWords, RoleRemote, RoleScript:
		return role
	}
	return ""
}

// AssignRoles gives each operand its role. Call it again after changing the operands or the modes.
func (c *Command) AssignRoles() {
	rows := c.operandRows()
	repeating := slices.IndexFunc(rows, func(r operandRow) bool { return r.repeats })
	for i := range c.Operands {
		o := &c.Operands[i]
		fromEnd := len(c.Operands) - i
		switch {
		case !c.Known() || rows == nil && c.Modes.Has(Partial):
			o.Role = RoleGuess
		case i < len(rows) && (repeating < 0 || i < repeating):
			o.Role = rows[i].role
		case repeating < 0:
			o.Role = RoleText
		case fromEnd < len(rows)-repeating:
			o.Role = rows[len(rows)-fromEnd].role
		default:
			o.Role = rows[repeating].role
		}
		if o.Role == RoleRead && c.Modes.Has(InPlace) {
			o.Role = RoleWrite
		}
	}
}

// HasUnknownSubcommand reports whether a hole stands where a subcommand must, as in "git $verb".
func (c *Command) HasUnknownSubcommand() bool {
	row := c.Row()
	needsSubcommand := len(row.subcommands) > 0 && row.operands == nil && !c.Modes.Has(Partial)
	if !needsSubcommand || len(c.Operands) == 0 {
		return false
	}
	return !c.Operands[0].Doubtful && hole.StartsUnknown(c.Operands[0].Text)
}

// Has reports whether one of the options was given. Names are the last spelling in the table.
func (c *Command) Has(names ...string) bool {
	return slices.ContainsFunc(c.Options, func(o Option) bool { return slices.Contains(names, o.Name) })
}

// ValuesOf returns every value given for the option.
func (c *Command) ValuesOf(name string) []Word {
	var values []Word
	for _, o := range c.Options {
		if o.Name == name && o.HasValue {
			values = append(values, o.Value)
		}
	}
	return values
}

// ValueOf returns the value that counts for the option: the last.
func (c *Command) ValueOf(name string) (Word, bool) {
	values := c.ValuesOf(name)
	if values == nil {
		return Word{}, false
	}
	return values[len(values)-1], true
}

// Imply adds an option that was spelt another way, as a "+" in a refspec spells --force.
func (c *Command) Imply(name string) {
	if !c.Has(name) {
		c.Options = append(c.Options, Option{Name: name})
	}
}

// AddSpelling adds operands that say the same as those that were given, for patterns to match.
func (c *Command) AddSpelling(first, second string) {
	c.Spellings = append(c.Spellings, []Operand{{Word: Word{Text: first}}, {Word: Word{Text: second}}})
}

// AddSpellingForAny is [Command.AddSpelling] with every word as the second, as for git push --all.
func (c *Command) AddSpellingForAny(first string) {
	c.Spellings = append(c.Spellings, []Operand{{Word: Word{Text: first}}, {isAny: true}})
}

// OperandWords returns a copy of the operands, without their roles.
func (c *Command) OperandWords() []Word {
	words := make([]Word, len(c.Operands))
	for i, o := range c.Operands {
		words[i] = o.Word
	}
	return words
}
