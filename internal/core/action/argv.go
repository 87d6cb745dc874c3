package action

import (
	"path"
	"slices"
	"strings"
)

// command is a program's arguments, sorted out with the help of the table.
type command struct {
	name        string
	typed       string     // the name with its folder, if one was given
	rows        []*program // the program's, then its subcommands'; none if it is unknown
	subcommands []string
	options     []option
	operands    []operand
	rest        []word // what follows an operand that ends the options, such as a wrapped command
	dashes      int    // how many operands came before "--", or -1
	globals     int    // how many arguments came before the first subcommand
	modes       modes
}

type option struct {
	name     string
	row      *optionRow // nil if the table does not have it
	value    word
	hasValue bool
	after    int // how many operands came before it
}

type operand struct {
	word
	role role
	// doubtful marks an operand that may be the value of the unknown option before it.
	doubtful bool
}

// programName drops the folder, the ".exe" of a Windows program under WSL, and the version in npx's "name@1.2".
func programName(text string) string {
	name := strings.TrimSuffix(path.Base(text), ".exe")
	if i := strings.LastIndexByte(name, '@'); i > 0 {
		return name[:i]
	}
	return name
}

func parseCommand(name string, args []word) *command {
	c := &command{name: name, dashes: -1}
	if p := lookupProgram(name); p != nil {
		c.rows, c.modes = []*program{p}, p.modes
		if p.modes.has(modeBareCluster) {
			args = c.spellOutCluster(args)
		}
	}
	doubtful := false
	for i := 0; i < len(args); i++ {
		arg := args[i]
		switch {
		case c.dashes < 0 && arg.text == "--":
			c.dashes, doubtful = len(c.operands), false
		case c.dashes < 0 && c.isOption(arg.text):
			if (arg.text == "--help" || arg.text == "-help") && !doubtful && c.rows != nil {
				c.modes |= modeDryRun
			}
			i += c.parseOption(arg, args[i+1:])
			last := c.options[len(c.options)-1]
			doubtful = last.row == nil && !last.hasValue
			if last.row != nil && last.row.role == "module" && last.hasValue {
				c.rest = append([]word{last.value}, args[i+1:]...)
				i = len(args)
			}
		case c.descend(arg.text, i):
			doubtful = false
		case c.endsOptions():
			c.rest, i = args[i:], len(args)
		default:
			c.operands = append(c.operands, operand{word: arg, doubtful: doubtful})
			doubtful = false
		}
	}
	c.assignRoles()
	return c
}

func (c *command) isOption(text string) bool {
	return len(text) > 1 && (text[0] == '-' || text[0] == '+' && c.modes.has(modeShell))
}

// row returns the row of the innermost subcommand.
func (c *command) row() *program {
	if c.rows == nil {
		return &program{}
	}
	return c.rows[len(c.rows)-1]
}

// descend enters a subcommand, if the word is one and only option values came before it.
func (c *command) descend(text string, position int) bool {
	if c.rows == nil || len(c.operands) > stepWork {
		return false
	}
	sub := c.row().subcommands[text]
	if sub == nil || slices.ContainsFunc(c.operands, func(o operand) bool { return !o.doubtful && !strings.HasPrefix(o.text, "+") }) {
		return false
	}
	if c.subcommands == nil {
		c.globals = position
	}
	c.rows, c.subcommands = append(c.rows, sub), append(c.subcommands, sub.name)
	c.operands, c.modes = nil, c.modes|sub.modes
	return true
}

// operandRows leaves out the pattern or script when an option has supplied it.
func (c *command) operandRows() []operandRow {
	rows := c.row().operands
	if len(rows) > 0 && c.modes.has(modeScripted) && (rows[0].role == "pattern" || rows[0].role == "script") {
		return rows[1:]
	}
	return rows
}

// restRole is the role of the operand that ends the options, if the program has one.
func (c *command) restRole() role {
	rows := c.operandRows()
	if n := len(c.operands); n < len(rows) {
		switch r := rows[n].role; r {
		case "command", "shell-words", "remote", "script":
			return r
		}
	}
	return ""
}

func (c *command) endsOptions() bool { return c.rows != nil && c.restRole() != "" }

func (c *command) assignRoles() {
	rows := c.operandRows()
	star := slices.IndexFunc(rows, func(r operandRow) bool { return r.repeats })
	for i := range c.operands {
		o, fromEnd := &c.operands[i], len(c.operands)-i
		switch {
		case c.rows == nil:
			o.role = "guess"
		case i < len(rows) && (star < 0 || i < star):
			o.role = rows[i].role
		case star < 0:
			o.role = "text"
		case fromEnd < len(rows)-star:
			o.role = rows[len(rows)-fromEnd].role
		default:
			o.role = rows[star].role
		}
		if o.role == "read" && c.modes.has(modeInPlace) {
			o.role = "write"
		}
	}
}

// findOption looks in the innermost subcommand first, then in those around it.
func (c *command) findOption(spelling string) *optionRow {
	for i := len(c.rows) - 1; i >= 0; i-- {
		if i < len(c.rows)-1 && c.rows[i].modes.has(modeOwnOptions) {
			break
		}
		if row := c.rows[i].options[spelling]; row != nil {
			return row
		}
	}
	return nil
}

// findAbbreviated takes --rec for --recursive. An option that takes plain text
// is left out: mistaking an unlisted option for it would swallow an operand.
func (c *command) findAbbreviated(prefix string) *optionRow {
	var found *optionRow
	shortest := ""
	for spelling, row := range c.row().options {
		if len(prefix) > 3 && strings.HasPrefix(spelling, prefix) && spelling[len(prefix)] != '-' && (row.role != "text" || row.attached) &&
			(found == nil || len(spelling) < len(shortest) || len(spelling) == len(shortest) && spelling < shortest) {
			found, shortest = row, spelling
		}
	}
	return found
}

// parseOption reads one argument that begins with a dash, and returns how many of the next it took.
func (c *command) parseOption(arg word, next []word) int {
	name, value, attached := strings.Cut(arg.text, "=")
	if c.modes.has(modeSingleDash) {
		name = "-" + strings.TrimLeft(name, "-")
	}
	row := c.findOption(name)
	if long := strings.HasPrefix(name, "--"); long || c.modes.has(modeSingleDash) || row != nil && len(name) > 2 {
		if row == nil && long {
			if negated := c.findOption("--" + strings.TrimPrefix(name, "--no-")); negated != nil {
				c.modes &^= negated.modes & modeDryRun
			}
			row = c.findAbbreviated(name)
		}
		return c.addOption(name, row, arg.with(value), attached, next)
	}
	for i := 1; i < len(arg.text) && i <= stepWork; i++ {
		name := "-" + arg.text[i:i+1]
		row := c.findOption(name)
		if rest := arg.text[i+1:]; row != nil && row.role != "" || strings.HasPrefix(rest, "=") {
			return c.addOption(name, row, arg.with(strings.TrimPrefix(rest, "=")), rest != "", next)
		}
		c.addOption(name, row, word{}, false, nil)
	}
	return 0
}

func (c *command) addOption(name string, row *optionRow, value word, attached bool, next []word) (taken int) {
	o := option{name: name, row: row, value: value, hasValue: attached, after: len(c.operands)}
	if row != nil {
		if o.name = row.name; row.role != "" && !row.attached && !attached && len(next) > 0 {
			if taken = 1; row.named && len(next) > 1 {
				taken = 2
			}
			o.value, o.hasValue = next[taken-1], true
		}
		c.modes |= row.modes
		if v := o.value.text; row.modes.has(modeDryRun) && (v == "false" || v == "none" || v == "0" || hasHole(v) ||
			!o.hasValue && len(next) > 0 && next[0].text == "false") {
			c.modes &^= modeDryRun
		}
	}
	c.options = append(c.options, o)
	return taken
}

// spellOutCluster rewrites tar's "czf FILE" as "-c -z -f FILE".
func (c *command) spellOutCluster(args []word) []word {
	if len(args) == 0 || strings.HasPrefix(args[0].text, "-") || len(args[0].text) > stepWork {
		return args
	}
	var spelt []word
	rest := args[1:]
	for _, letter := range args[0].text {
		name := "-" + string(letter)
		spelt = append(spelt, args[0].with(name))
		if row := c.findOption(name); row != nil && row.role != "" && len(rest) > 0 {
			spelt, rest = append(spelt, rest[0]), rest[1:]
		}
	}
	return append(spelt, rest...)
}

// has reports whether one of the options was given. Names are the last spelling in the table.
func (c *command) has(names ...string) bool {
	return slices.ContainsFunc(c.options, func(o option) bool { return slices.Contains(names, o.name) })
}

// valuesOf returns every value given for the option.
func (c *command) valuesOf(name string) []word {
	var values []word
	for _, o := range c.options {
		if o.name == name && o.hasValue {
			values = append(values, o.value)
		}
	}
	return values
}

// valueOf returns the value that counts for the option: the last.
func (c *command) valueOf(name string) (word, bool) {
	values := c.valuesOf(name)
	if values == nil {
		return word{}, false
	}
	return values[len(values)-1], true
}

// imply adds an option that was spelt another way, as a "+" in a refspec spells --force.
func (c *command) imply(name string) {
	if !c.has(name) {
		c.options = append(c.options, option{name: name})
	}
}

func (c *command) operandWords() []word {
	words := make([]word, len(c.operands))
	for i, o := range c.operands {
		words[i] = o.word
	}
	return words
}
