package program

import (
	"slices"
	"strings"

	"picket/internal/core/hole"
)

// maxScanned bounds the letters in a cluster of options, and the operands before a subcommand.
const maxScanned = 64

// Parse sorts the arguments of the named program into subcommands, options and operands.
func Parse(name string, args []Word) *Command {
	c := &Command{Name: name, Args: args, Dashes: -1}
	row := Lookup(name)
	if row != nil {
		c.Rows = []*Row{row}
		c.Modes = row.modes
	}
	if c.Modes.Has(bareCluster) {
		args = c.spellOutCluster(args)
	}
	c.parseArguments(args)
	c.AssignRoles()
	return c
}

func (c *Command) parseArguments(args []Word) {
	doubtful := false // the argument follows an unknown option, whose value it may be
	for i := 0; i < len(args); i++ {
		arg := args[i]
		takesOptions := c.Dashes < 0
		if takesOptions && arg.Text == "--" {
			c.Dashes = len(c.Operands)
			doubtful = false
			continue
		}
		if takesOptions && c.isOption(arg.Text) {
			asksForHelp := arg.Text == "--help" || arg.Text == "-help"
			if asksForHelp && !doubtful && c.Known() {
				c.Modes |= DryRun
			}
			i += c.parseOption(arg, args[i+1:])
			last := c.Options[len(c.Options)-1]
			if last.Role() == RoleModule {
				c.Rest = append([]Word{last.Value}, args[i+1:]...)
				return
			}
			doubtful = last.Row == nil && !last.HasValue
			continue
		}
		sub := c.subcommand(arg.Text)
		switch {
		case sub != nil:
			c.enter(sub, i)
		case c.Known() && c.RestRole() != "":
			c.Rest = args[i:]
			return
		default:
			c.Operands = append(c.Operands, Operand{Word: arg, Doubtful: doubtful})
		}
		doubtful = false
	}
}

func (c *Command) isOption(text string) bool {
	if len(text) < 2 {
		return false
	}
	return text[0] == '-' || text[0] == '+' && c.Modes.Has(Shell)
}

// subcommand returns the row that a word names, if only option values came before it.
func (c *Command) subcommand(text string) *Row {
	if !c.Known() || len(c.Operands) > maxScanned {
		return nil
	}
	sub := c.Row().subcommands[text]
	isSureOperand := func(o Operand) bool { return !o.Doubtful && !strings.HasPrefix(o.Text, "+") }
	if sub == nil || slices.ContainsFunc(c.Operands, isSureOperand) {
		return nil
	}
	return sub
}

// enter goes into the subcommand that stands at a position among the arguments.
func (c *Command) enter(sub *Row, position int) {
	if c.Subcommands == nil {
		c.Globals = position
	}
	c.Rows = append(c.Rows, sub)
	c.Subcommands = append(c.Subcommands, sub.name)
	c.Operands = nil
	c.Modes |= sub.modes
}

// findOption looks in the innermost subcommand first, then in those around it.
func (c *Command) findOption(spelling string) *OptionRow {
	for i := len(c.Rows) - 1; i >= 0; i-- {
		if i < len(c.Rows)-1 && c.Rows[i].modes.Has(ownOptions) {
			break
		}
		if row, ok := c.Rows[i].options[spelling]; ok {
			return row
		}
	}
	return nil
}

// findAbbreviated takes --rec for --recursive. An option that takes plain text
// is left out: mistaking an unlisted option for it would swallow an operand.
func (c *Command) findAbbreviated(prefix string) *OptionRow {
	if len(prefix) <= len("--r") {
		return nil
	}
	var found *OptionRow
	best := ""
	for spelling, row := range c.Row().options {
		abbreviates := strings.HasPrefix(spelling, prefix) && spelling[len(prefix)] != '-'
		swallowsText := row.role == RoleText && !row.attached
		if !abbreviates || swallowsText {
			continue
		}
		isBetter := len(spelling) < len(best) || len(spelling) == len(best) && spelling < best
		if found == nil || isBetter {
			found = row
			best = spelling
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
	isLong := strings.HasPrefix(name, "--")
	isListedWord := row != nil && len(name) > 2
	if !isLong && !isListedWord && !c.Modes.Has(singleDash) {
		return c.parseCluster(arg, next)
	}
	if row == nil && isLong {
		negated := c.findOption("--" + strings.TrimPrefix(name, "--no-"))
		if negated != nil {
			c.Modes &^= negated.Modes & DryRun
		}
		row = c.findAbbreviated(name)
	}
	if row == nil && isExclusion(name) {
		row = &OptionRow{name: name, role: RoleText}
	}
	return c.addOption(name, row, arg.With(value), attached, next)
}

// isExclusion reports whether an option's value names, in any program, files that are left alone.
func isExclusion(option string) bool {
	switch option {
	case "--exclude", "--excludes", "--exclude-dir", "--exclude-dirs", "--exclude-pattern", "--extend-exclude",
		"--ignore", "--ignore-dir", "--ignore-glob", "--ignore-pattern", "--ignore-patterns", "--skip-glob", "--omit":
		return true
	}
	return false
}

// parseCluster reads one-letter options such as -rf. The first that takes a value ends them.
func (c *Command) parseCluster(arg Word, next []Word) int {
	for i := 1; i < len(arg.Text) && i <= maxScanned; i++ {
		name := "-" + arg.Text[i:i+1]
		row := c.findOption(name)
		rest := arg.Text[i+1:]
		if row.takesValue() || strings.HasPrefix(rest, "=") {
			return c.addOption(name, row, arg.With(strings.TrimPrefix(rest, "=")), rest != "", next)
		}
		c.addOption(name, row, Word{}, false, nil)
	}
	return 0
}

func (c *Command) addOption(name string, row *OptionRow, value Word, attached bool, next []Word) (taken int) {
	o := Option{Name: name, Row: row, Value: value, HasValue: attached, After: len(c.Operands)}
	if row == nil {
		c.Options = append(c.Options, o)
		return 0
	}
	o.Name = row.name
	needsNext := row.takesValue() && !row.attached && !attached
	if needsNext && len(next) > 0 {
		taken = 1
		if row.named && len(next) > 1 {
			taken = 2
		}
		o.Value = next[taken-1]
		o.HasValue = true
	}
	c.Modes |= row.Modes
	if row.Modes.Has(DryRun) && mayBeOff(o, next) {
		c.Modes &^= DryRun
	}
	c.Options = append(c.Options, o)
	return taken
}

// mayBeOff reports whether a switch may be turned off, as in --dry-run=none or --dry-run false.
func mayBeOff(o Option, next []Word) bool {
	switch o.Value.Text {
	case "false", "none", "0":
		return true
	}
	falseFollows := !o.HasValue && len(next) > 0 && next[0].Text == "false"
	return falseFollows || hole.In(o.Value.Text)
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
		if c.findOption(name).takesValue() && len(rest) > 0 {
			spelt = append(spelt, rest[0])
			rest = rest[1:]
		}
	}
	return append(spelt, rest...)
}
