package program

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"picket/internal/core/hole"
)

// Command is a program's arguments, sorted out with the help of the table.
type Command struct {
	Name        string
	Typed       string // the name with its folder, if one was given
	Rows        []*Row // the program's, then its subcommands'; none if it is unknown
	Subcommands []string
	Options     []option
	Operands    []Operand
	Rest        []Word // what follows an operand that ends the options, such as a wrapped command
	Dashes      int    // how many operands came before "--", or -1
	Globals     int    // how many arguments came before the first subcommand
	Modes       modes
}

type option struct {
	Name     string
	Row      *optionRow // nil if the table does not have it
	Value    Word
	HasValue bool
	After    int // how many operands came before it
}

type Operand struct {
	Word
	Role Role
	// doubtful marks an operand that may be the value of the unknown option before it.
	Doubtful bool
}

// Name drops the folder, the ".exe" of a Windows program under WSL, and the version in npx's "name@1.2".
func Name(text string) string {
	name := strings.TrimSuffix(path.Base(text), ".exe")
	if i := strings.LastIndexByte(name, '@'); i > 0 {
		return name[:i]
	}
	return name
}

func Parse(name string, args []Word) *Command {
	c := &Command{Name: name, Dashes: -1}
	if p := Lookup(name); p != nil {
		c.Rows, c.Modes = []*Row{p}, p.modes
		if p.modes.Has(bareCluster) {
			args = c.spellOutCluster(args)
		}
	}
	doubtful := false
	for i := 0; i < len(args); i++ {
		arg := args[i]
		switch {
		case c.Dashes < 0 && arg.Text == "--":
			c.Dashes, doubtful = len(c.Operands), false
		case c.Dashes < 0 && c.isOption(arg.Text):
			if (arg.Text == "--help" || arg.Text == "-help") && !doubtful && c.Rows != nil {
				c.Modes |= DryRun
			}
			i += c.parseOption(arg, args[i+1:])
			last := c.Options[len(c.Options)-1]
			doubtful = last.Row == nil && !last.HasValue
			if last.Row != nil && last.Row.Role == "module" && last.HasValue {
				c.Rest = append([]Word{last.Value}, args[i+1:]...)
				i = len(args)
			}
		case c.descend(arg.Text, i):
			doubtful = false
		case c.endsOptions():
			c.Rest, i = args[i:], len(args)
		default:
			c.Operands = append(c.Operands, Operand{Word: arg, Doubtful: doubtful})
			doubtful = false
		}
	}
	c.AssignRoles()
	return c
}

func (c *Command) isOption(text string) bool {
	return len(text) > 1 && (text[0] == '-' || text[0] == '+' && c.Modes.Has(Shell))
}

// Row returns the row of the innermost subcommand.
func (c *Command) Row() *Row {
	if c.Rows == nil {
		return &Row{}
	}
	return c.Rows[len(c.Rows)-1]
}

// descend enters a subcommand, if the word is one and only option values came before it.
func (c *Command) descend(text string, position int) bool {
	if c.Rows == nil || len(c.Operands) > maxScanned {
		return false
	}
	sub := c.Row().Subcommands[text]
	if sub == nil || slices.ContainsFunc(c.Operands, func(o Operand) bool { return !o.Doubtful && !strings.HasPrefix(o.Text, "+") }) {
		return false
	}
	if c.Subcommands == nil {
		c.Globals = position
	}
	c.Rows, c.Subcommands = append(c.Rows, sub), append(c.Subcommands, sub.name)
	c.Operands, c.Modes = nil, c.Modes|sub.modes
	return true
}

// operandRows leaves out the pattern or script when an option has supplied it.
func (c *Command) operandRows() []operandRow {
	rows := c.Row().Operands
	if len(rows) > 0 && c.Modes.Has(Scripted) && (rows[0].role == "pattern" || rows[0].role == "script") {
		return rows[1:]
	}
	return rows
}

// RestRole is the role of the operand that ends the options, if the program has one.
func (c *Command) RestRole() Role {
	rows := c.operandRows()
	if n := len(c.Operands); n < len(rows) {
		switch r := rows[n].role; r {
		case "command", "shell-words", "remote", "script":
			return r
		}
	}
	return ""
}

func (c *Command) endsOptions() bool { return c.Rows != nil && c.RestRole() != "" }

func (c *Command) AssignRoles() {
	rows := c.operandRows()
	star := slices.IndexFunc(rows, func(r operandRow) bool { return r.repeats })
	for i := range c.Operands {
		o, fromEnd := &c.Operands[i], len(c.Operands)-i
		switch {
		case c.Rows == nil:
			o.Role = "guess"
		case i < len(rows) && (star < 0 || i < star):
			o.Role = rows[i].role
		case star < 0:
			o.Role = "text"
		case fromEnd < len(rows)-star:
			o.Role = rows[len(rows)-fromEnd].role
		default:
			o.Role = rows[star].role
		}
		if o.Role == "read" && c.Modes.Has(InPlace) {
			o.Role = "write"
		}
	}
}

// findOption looks in the innermost subcommand first, then in those around it.
func (c *Command) findOption(spelling string) *optionRow {
	for i := len(c.Rows) - 1; i >= 0; i-- {
		if i < len(c.Rows)-1 && c.Rows[i].modes.Has(ownOptions) {
			break
		}
		if row := c.Rows[i].options[spelling]; row != nil {
			return row
		}
	}
	return nil
}

// findAbbreviated takes --rec for --recursive. An option that takes plain text
// is left out: mistaking an unlisted option for it would swallow an operand.
func (c *Command) findAbbreviated(prefix string) *optionRow {
	var found *optionRow
	shortest := ""
	for spelling, row := range c.Row().options {
		if len(prefix) > 3 && strings.HasPrefix(spelling, prefix) && spelling[len(prefix)] != '-' && (row.Role != "text" || row.attached) &&
			(found == nil || len(spelling) < len(shortest) || len(spelling) == len(shortest) && spelling < shortest) {
			found, shortest = row, spelling
		}
	}
	return found
}

// parseOption reads one argument that begins with a dash, and returns how many of the next it took.
func (c *Command) parseOption(arg Word, next []Word) int {
	name, value, attached := strings.Cut(arg.Text, "=")
	if c.Modes.Has(singleDash) {
		name = "-" + strings.TrimLeft(name, "-")
	}
	row := c.findOption(name)
	if long := strings.HasPrefix(name, "--"); long || c.Modes.Has(singleDash) || row != nil && len(name) > 2 {
		if row == nil && long {
			if negated := c.findOption("--" + strings.TrimPrefix(name, "--no-")); negated != nil {
				c.Modes &^= negated.Modes & DryRun
			}
			row = c.findAbbreviated(name)
		}
		return c.addOption(name, row, arg.With(value), attached, next)
	}
	for i := 1; i < len(arg.Text) && i <= maxScanned; i++ {
		name := "-" + arg.Text[i:i+1]
		row := c.findOption(name)
		if rest := arg.Text[i+1:]; row != nil && row.Role != "" || strings.HasPrefix(rest, "=") {
			return c.addOption(name, row, arg.With(strings.TrimPrefix(rest, "=")), rest != "", next)
		}
		c.addOption(name, row, Word{}, false, nil)
	}
	return 0
}

func (c *Command) addOption(name string, row *optionRow, value Word, attached bool, next []Word) (taken int) {
	o := option{Name: name, Row: row, Value: value, HasValue: attached, After: len(c.Operands)}
	if row != nil {
		if o.Name = row.name; row.Role != "" && !row.attached && !attached && len(next) > 0 {
			if taken = 1; row.named && len(next) > 1 {
				taken = 2
			}
			o.Value, o.HasValue = next[taken-1], true
		}
		c.Modes |= row.Modes
		if v := o.Value.Text; row.Modes.Has(DryRun) && (v == "false" || v == "none" || v == "0" || hole.In(v) ||
			!o.HasValue && len(next) > 0 && next[0].Text == "false") {
			c.Modes &^= DryRun
		}
	}
	c.Options = append(c.Options, o)
	return taken
}

// spellOutCluster rewrites tar's "czf FILE" as "-c -z -f FILE".
func (c *Command) spellOutCluster(args []Word) []Word {
	if len(args) == 0 || strings.HasPrefix(args[0].Text, "-") || len(args[0].Text) > maxScanned {
		return args
	}
	var spelt []Word
	rest := args[1:]
	for _, letter := range args[0].Text {
		name := "-" + string(letter)
		spelt = append(spelt, args[0].With(name))
		if row := c.findOption(name); row != nil && row.Role != "" && len(rest) > 0 {
			spelt, rest = append(spelt, rest[0]), rest[1:]
		}
	}
	return append(spelt, rest...)
}

// Has reports whether one of the options was given. Names are the last spelling in the table.
func (c *Command) Has(names ...string) bool {
	return slices.ContainsFunc(c.Options, func(o option) bool { return slices.Contains(names, o.Name) })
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
		c.Options = append(c.Options, option{Name: name})
	}
}

func (c *Command) OperandWords() []Word {
	words := make([]Word, len(c.Operands))
	for i, o := range c.Operands {
		words[i] = o.Word
	}
	return words
}

const (
	maxScanned = 64   // letters in a cluster of options, or operands before a subcommand
	maxMatched = 4096 // bytes of a word that a glob is matched against
)

// IsProgram tells /usr/bin/make from ./downloads/make.
func (c *Command) IsProgram(typed string) bool {
	if strings.Contains(typed, "/") {
		return MatchWord(path.Clean(typed), path.Clean(c.Typed))
	}
	dir, _ := path.Split(c.Typed)
	return typed == "*" || slices.Contains([]string{"", "/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/"}, dir)
}

func (c *Command) HasOptionsOf(want *Command) bool {
	for _, w := range want.Options {
		if !slices.ContainsFunc(c.Options, func(o option) bool {
			// The pattern may name a spelling that only the action's subcommand knows.
			same := o.Name == w.Name || w.Row == nil && o.Row != nil && c.findOption(w.Name) == o.Row
			switch {
			case !same || !w.HasValue:
				return same && (o.Value.Text != "false" || o.Row != nil && o.Row.Role != "")
			case o.HasValue:
				return MatchWord(w.Value.Text, o.Value.Text)
			}
			return o.After < len(c.Operands) && MatchWord(w.Value.Text, c.Operands[o.After].Text)
		}) {
			return false
		}
	}
	return true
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

func (c *Command) HasWordsOf(want *Command, surely bool) bool {
	if len(want.Subcommands) > 0 && len(c.Subcommands) > 0 && want.Subcommands[0] != c.Subcommands[0] {
		return false
	}
	have := c.words()
	for _, w := range want.words() {
		if w.Doubtful && slices.ContainsFunc(c.Options, func(o option) bool { return o.Row == nil && o.HasValue && MatchWord(w.Text, o.Value.Text) }) {
			continue // "--env prod" in the pattern, "--env=prod" in the command
		}
		for len(have) > 0 && !MatchWord(w.Text, have[0].Text) && !surely && (have[0].Doubtful || w.Doubtful || c.Modes.Has(anyOrder)) {
			have = have[1:]
		}
		if len(have) == 0 || !MatchWord(w.Text, have[0].Text) {
			return false
		}
		have = have[1:]
	}
	return true
}

func MatchWord(glob, text string) bool {
	return glob == text || glob == "*" || strings.ContainsAny(glob, "*?[") && len(text) <= maxMatched && doublestar.MatchUnvalidated(glob, text)
}
