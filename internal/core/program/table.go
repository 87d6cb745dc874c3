package program

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

//go:embed programs.txt
var programsText string

// Row is a row of programs.txt, which explains the fields.
type Row struct {
	name        string // for a subcommand, its first spelling
	options     map[string]*optionRow
	Operands    []operandRow
	modes       modes
	Host        string
	Handler     string
	Subcommands map[string]*Row
}

type optionRow struct {
	name     string // the last spelling in the row
	Role     Role   // empty if it takes no value
	attached bool   // takes a value only in the same word
	named    bool   // a name comes between the option and its value
	Modes    modes
}

type operandRow struct {
	role    Role
	repeats bool
}

// Role is what a program does with an argument.
type Role string

const roleNames = "text pattern read write delete guess upload data form mount url host remote-path " +
	"chdir filter sql sql-file database script code shell module command shell-words remote"

// modes is a set of facts about how a program was asked to behave.
type modes uint32

const (
	Recursive modes = 1 << iota
	DryRun
	InPlace
	Entry
	SkipsHidden
	Hidden
	Here
	Lists
	Scripted
	Passes
	Selects
	Quiet
	Routine
	anyOrder
	Decodes
	Setup
	Online
	Inbound
	Upload
	Web
	SameShell
	singleDash
	bareCluster
	ownOptions
	Shell
	Interpreter
	SQL
)

const modeNames = "recursive dry-run in-place entry skips-hidden hidden here lists scripted passes selects quiet routine any-order " +
	"decodes setup online inbound upload web same-shell single-dash bare-cluster own-options shell interpreter sql"

func (m modes) Has(mode modes) bool { return m&mode != 0 }

// programs is the table, by program name. A mistake in it is a bug, and panics.
var table = sync.OnceValue(func() map[string]*Row {
	t := tableReader{root: &Row{}, roles: strings.Fields(roleNames), modes: strings.Fields(modeNames)}
	for line := range strings.Lines(strings.ReplaceAll(programsText, "\n\t", " ")) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			t.row(line)
		}
	}
	return t.root.Subcommands
})

// Lookup finds a program also under a name such as python3.12 or mkfs.ext4.
func Lookup(name string) *Row {
	table := table()
	if p := table[name]; p != nil {
		return p
	}
	if strings.HasPrefix(name, "mkfs.") {
		return table["mkfs"]
	}
	return table[strings.TrimRight(name, "0123456789.")]
}

type tableReader struct {
	root         *Row
	roles, modes []string
}

func (t *tableReader) row(line string) {
	columns := append(strings.Split(line, "|"), "", "", "")
	row := Row{options: t.options(columns[1])}
	for _, operand := range strings.Fields(columns[2]) {
		name, repeats := strings.CutSuffix(operand, "*")
		row.Operands = append(row.Operands, operandRow{t.role(name), repeats})
	}
	for _, note := range strings.Fields(columns[3]) {
		switch key, value, _ := strings.Cut(note, "="); key {
		case "host":
			row.Host = value
		case "handler":
			row.Handler = value
		default:
			row.modes |= t.mode(note)
		}
	}
	for names := range strings.SplitSeq(columns[0], ",") {
		p := t.root
		for _, spellings := range strings.Fields(names) {
			p = p.subcommand(strings.Split(spellings, "/"))
		}
		row.name, row.Subcommands = p.name, p.Subcommands
		*p = row
	}
}

func (p *Row) subcommand(spellings []string) *Row {
	sub := p.Subcommands[spellings[0]]
	if sub == nil {
		sub = &Row{name: spellings[0]}
	}
	if p.Subcommands == nil {
		p.Subcommands = map[string]*Row{}
	}
	for _, spelling := range spellings {
		p.Subcommands[spelling] = sub
	}
	return sub
}

func (t *tableReader) options(column string) map[string]*optionRow {
	fields := strings.Fields(column)
	options := make(map[string]*optionRow, 2*len(fields))
	for _, field := range fields {
		if other, ok := strings.CutPrefix(field, "@"); ok {
			maps.Copy(options, t.root.Subcommands[other].options)
			continue
		}
		field, modeList, _ := strings.Cut(field, ":")
		spellings, value, takesValue := strings.Cut(field, "=")
		row := &optionRow{}
		if takesValue {
			value, row.attached = strings.CutPrefix(value, "?")
			value, row.named = strings.CutPrefix(value, "+")
			row.Role = t.role(value)
		}
		for mode := range strings.FieldsFuncSeq(modeList, func(r rune) bool { return r == ':' }) {
			row.Modes |= t.mode(mode)
		}
		for spelling := range strings.SplitSeq(spellings, ",") {
			row.name, options[spelling] = spelling, row
		}
	}
	return options
}

func (t *tableReader) role(name string) Role {
	if name == "" {
		return "text"
	}
	if !slices.Contains(t.roles, name) {
		panic(fmt.Sprintf("programs.txt: unknown role %q", name))
	}
	return Role(name)
}

func (t *tableReader) mode(name string) modes {
	i := slices.Index(t.modes, name)
	if i < 0 {
		panic(fmt.Sprintf("programs.txt: unknown mode %q", name))
	}
	return 1 << i
}
