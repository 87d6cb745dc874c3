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

//go:embed services.txt
var servicesText string

// table has the rows by program name. A mistake in it is a bug, and panics.
var table = sync.OnceValue(func() map[string]*Row {
	root := &Row{}
	for line := range strings.Lines(strings.ReplaceAll(programsText+servicesText, "\n\t", " ")) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			readRow(root, line)
		}
	}
	return root.subcommands
})

// Lookup finds a program, also under a name such as python3.12 or mkfs.ext4. It returns nil for an unknown one.
func Lookup(name string) *Row {
	rows := table()
	if row, ok := rows[name]; ok {
		return row
	}
	if strings.HasPrefix(name, "mkfs.") {
		return rows["mkfs"]
	}
	return rows[Unversioned(name)]
}

// Unversioned returns python for python3.12.
func Unversioned(name string) string { return strings.TrimRight(name, "0123456789.") }

// readRow adds one line to the table, whose programs are the subcommands of root.
func readRow(root *Row, line string) {
	columns := append(strings.Split(line, "|"), "", "", "")
	row := Row{options: readOptions(root, columns[1])}
	for _, operand := range strings.Fields(columns[2]) {
		name, repeats := strings.CutSuffix(operand, "*")
		row.operands = append(row.operands, operandRow{readRole(name), repeats})
	}
	for _, note := range strings.Fields(columns[3]) {
		key, value, _ := strings.Cut(note, "=")
		switch key {
		case "host":
			row.Host = value
		case "handler":
			row.Handler = value
		default:
			row.modes |= readMode(note)
		}
	}
	for names := range strings.SplitSeq(columns[0], ",") {
		place := root
		for _, spellings := range strings.Fields(names) {
			place = place.addSubcommand(strings.Split(spellings, "/"))
		}
		row.name = place.name
		row.subcommands = place.subcommands
		*place = row
	}
}

func (r *Row) addSubcommand(spellings []string) *Row {
	sub := r.subcommands[spellings[0]]
	if sub == nil {
		sub = &Row{name: spellings[0]}
	}
	if r.subcommands == nil {
		r.subcommands = map[string]*Row{}
	}
	for _, spelling := range spellings {
		r.subcommands[spelling] = sub
	}
	return sub
}

func readOptions(root *Row, column string) map[string]*OptionRow {
	fields := strings.Fields(column)
	options := make(map[string]*OptionRow, 2*len(fields))
	for _, field := range fields {
		if other, ok := strings.CutPrefix(field, "@"); ok {
			maps.Copy(options, root.subcommands[other].options)
			continue
		}
		field, modeList, _ := strings.Cut(field, ":")
		spellings, value, takesValue := strings.Cut(field, "=")
		row := &OptionRow{}
		if takesValue {
			value, row.attached = strings.CutPrefix(value, "?")
			value, row.named = strings.CutPrefix(value, "+")
			row.role = readRole(value)
		}
		for mode := range strings.FieldsFuncSeq(modeList, func(r rune) bool { return r == ':' }) {
			row.Modes |= readMode(mode)
		}
		for spelling := range strings.SplitSeq(spellings, ",") {
			row.name = spelling
			options[spelling] = row
		}
	}
	return options
}

func readRole(name string) Role {
	if name == "" {
		return RoleText
	}
	if !slices.Contains(roles, Role(name)) {
		panic(fmt.Sprintf("programs.txt: unknown role %q", name))
	}
	return Role(name)
}

func readMode(name string) Modes {
	i := slices.Index(modeNames, name)
	if i < 0 {
		panic(fmt.Sprintf("programs.txt: unknown mode %q", name))
	}
	return 1 << i
}
