package shell

import (
	"slices"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// find does not walk the disk. What it finds is written ROOT/‹hole.Depth›/NAME,
// where NAME is the glob that its tests leave, or is absent for everything.
func (v *invocation) find() {
	v.Options = nil
	v.Operands = nil
	roots, args := v.findRoots()
	tests := findFilter{groups: []findGroup{{}}}
	found := func() []string { return v.foundItems(roots, tests.names()) }
	acted := false
	for i := 0; i < len(args); i++ {
		primary := args[i].Text
		rest := args[i+1:]
		switch primary {
		case "-delete":
			v.Imply(primary)
			for _, item := range found() {
				v.touch(action.Delete, v.dir, v.word(item), access{traits: unresolvedTree(item)})
			}
			acted = true
		case "-exec", "-execdir", "-ok", "-okdir":
			v.Imply(primary)
			command := execCommand(rest)
			if len(command) > 0 {
				v.forItems(command, "{}", found(), true)
			}
			i += len(command) + 1
			acted = true
		case "-print", "-print0":
			v.printLines(found())
			acted = true
		case "-fprint", "-fprint0", "-fprintf", "-fls":
			if len(rest) > 0 {
				v.write(rest[0], access{})
			}
			i++
		case "-printf", "-ls":
			v.print(hole.Any)
		default:
			argument := ""
			if len(rest) > 0 {
				argument = rest[0].Text
			}
			i += tests.add(primary, argument)
		}
	}
	if !acted && v.io.out != nil {
		v.printLines(found())
	}
}

// findRoots splits find's arguments into the folders that it searches and its expression.
func (v *invocation) findRoots() (roots, expression []word) {
	args := v.args
	for len(args) > 0 && isOneOf(args[0].Text, "-H", "-L", "-P", "-E", "-x", "-s", "-d", "-O2", "-O3", "--") {
		args = args[1:]
	}
	end := slices.IndexFunc(args, func(w word) bool {
		return strings.HasPrefix(w.Text, "-") || w.Text == "(" || w.Text == "!"
	})
	if end < 0 {
		end = len(args)
	}
	if end == 0 {
		return []word{v.word(".")}, args
	}
	return args[:end], args[end:]
}

// execCommand returns the words of -exec, up to ";" or "{} +".
func execCommand(args []word) []word {
	for i, arg := range args {
		endsBatch := arg.Text == "+" && i > 0 && args[i-1].Text == "{}"
		if arg.Text == ";" || endsBatch {
			return args[:i]
		}
	}
	return args
}

func (v *invocation) foundItems(roots []word, names []string) []string {
	if v.full() {
		return nil
	}
	var items []string
	for _, name := range names {
		for _, root := range roots {
			v.spend(stepWork + len(root.Text))
			if len(items) > 0 && v.spent() {
				return items
			}
			items = append(items, foundIn(root.Text, name))
		}
	}
	return items
}

func (v *invocation) printLines(lines []string) { v.print(strings.Join(lines, "\n") + "\n") }

func foundIn(root, name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(root, "/")+"/"+hole.Depth+"/"+name, "/")
}

// unresolvedTree makes a delete under an unknown folder count as recursive, whatever its tests.
func unresolvedTree(item string) action.Traits {
	if hole.StartsUnknown(item) {
		return action.Recursive
	}
	return 0
}

// regexpFilter turns a plain regular expression on names into a glob, and any other into "*".
func regexpFilter(expr string) string {
	name, atStart := strings.CutPrefix(expr, "^")
	name, atEnd := strings.CutSuffix(name, "$")
	name = strings.ReplaceAll(name, `\.`, ".")
	if name == "" || hole.In(name) || strings.ContainsAny(name, `\/|*+?[({ `) {
		return "*"
	}
	if !atStart {
		name = "*" + name
	}
	if !atEnd {
		name += "*"
	}
	return name
}

// fd is find with a regular expression.
func (v *invocation) fd() {
	args := v.args
	var command []word
	exec := indexOfText(args, "-x", "--exec", "-X", "--exec-batch")
	if exec >= 0 {
		command = slices.DeleteFunc(slices.Clone(args[exec+1:]), func(w word) bool { return w.Text == ";" })
		args = args[:exec]
	}
	found := fdItems(program.Parse(v.Name, args))
	if len(command) == 0 {
		v.printLines(found)
		return
	}
	if !anyWordContains(command, "{}") {
		command = append(command, v.word("{}"))
	}
	v.forItems(command, "{}", found, true)
}

func fdItems(fd *program.Command) []string {
	name := ""
	if extension, ok := fd.ValueOf("--extension"); ok {
		name = "*." + extension.Text
	} else if len(fd.Operands) > 0 && strings.Trim(fd.Operands[0].Text, ".*") != "" {
		name = regexpFilter(fd.Operands[0].Text)
	}
	if len(fd.Operands) < 2 {
		return []string{foundIn(".", name)}
	}
	var items []string
	for _, root := range fd.Operands[1:] {
		items = append(items, foundIn(root.Text, name))
	}
	return items
}
