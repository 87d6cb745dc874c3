package shell

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// printer follows the programs whose output can be worked out, and is often
// used as a path or as code.
func (v *invocation) printer() {
	variable, assigns := v.ValueOf("-v")
	if v.Name == "printf" && assigns && syntax.ValidName(variable.Text) {
		text := v.formatted(program.Texts(v.args[min(2, len(v.args)):]))
		v.printed = true
		v.result = &outcome{ok: states{v.state.set(variable.Text, text)}}
		return
	}
	if v.Name == "mktemp" {
		v.result = &outcome{ok: states{v.state}}
	}
	if v.io.out == nil {
		return
	}
	switch v.Name {
	case "echo":
		v.print(v.echoed(program.Texts(v.args)))
	case "printf":
		v.print(v.formatted(program.Texts(v.args)))
	case "pwd":
		v.print(v.dir + "\n")
	case "mktemp":
		v.print(v.mktemp() + "\n")
	case "dirname":
		v.printEach(dirname)
	case "basename":
		v.basename()
	case "realpath", "readlink":
		v.printEach(v.realpath)
	case "which":
		v.printEach(v.onPath)
	case "ls":
		v.ls()
	case "printenv":
		v.printEach(func(name string) string { return v.valueOrHole(v.state, name) })
	case "whoami":
		v.print(cmp.Or(v.Vars["USER"], path.Base(v.Home)) + "\n")
	default: // date, seq, uuidgen and others that print a plain word
		mayPrintPath := v.Name == "date" && strings.ContainsAny(joined(v.args), "/.~")
		if !mayPrintPath {
			v.print(hole.Name + "\n")
		}
	}
}

// printEach prints a line for each operand.
func (v *invocation) printEach(line func(operand string) string) {
	for _, o := range v.Operands {
		v.print(line(o.Text) + "\n")
	}
}

func dirname(name string) string {
	name = strings.TrimRight(name, "/")
	switch {
	case hole.IsUnknown(path.Base(name)):
		return hole.Derived(name)
	case strings.Contains(name, hole.Depth):
		return path.Dir(name) + "/" + hole.Name
	}
	return path.Dir(name)
}

func (v *invocation) basename() {
	if len(v.Operands) == 0 {
		return
	}
	whole := v.operand(0)
	name := hole.Fill(path.Base(whole), hole.Name)
	if len(v.Operands) == 2 {
		name = cmp.Or(strings.TrimSuffix(name, v.operand(1)), name)
	}
	if strings.Contains(name, hole.Name) && hole.IsUnknown(whole) {
		name = hole.Derived(whole)
	}
	v.print(name + "\n")
}

func (v *invocation) realpath(name string) string {
	if hole.In(name) {
		return name
	}
	return v.resolve(name)
}

// ls prints its operands as they are, if they are files.
func (v *invocation) ls() {
	if len(v.Operands) == 0 {
		return
	}
	printsOnlyNames := len(v.Options) == 0 || v.Has("--directory")
	if printsOnlyNames && (v.Operands[0].Globbed || v.isFile(v.operand(0))) {
		v.printEach(func(name string) string { return name })
	}
}

func (v *invocation) echoed(args []string) string {
	options := 0
	for options < len(args) && isEchoOption(args[options]) {
		options++
	}
	flags := strings.Join(args[:options], "")
	text := strings.Join(args[options:], " ")
	if strings.Contains(flags, "e") {
		text = v.formatted([]string{"%b", text})
	}
	if !strings.Contains(flags, "n") {
		text += "\n"
	}
	return text
}

func isEchoOption(arg string) bool {
	return len(arg) > 1 && arg[0] == '-' && strings.Trim(arg[1:], "neE") == ""
}

// formatted is printf. Padding could be huge, so a format that asks for any is not worked out.
func (v *invocation) formatted(args []string) string {
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		return ""
	}
	format := args[0]
	for _, verb := range strings.Split(strings.ReplaceAll(format, "%%", ""), "%")[1:] {
		if !hasAnyPrefix(verb, "s", "b", "d") {
			return hole.Derived(args...)
		}
	}
	format = strings.ReplaceAll(format, "%d", "%s") // a hole is not a number
	var out strings.Builder
	for rest := args[1:]; ; {
		text, used, err := expand.Format(&expand.Config{}, format, rest)
		v.spend(len(format) + len(text))
		if err != nil || out.Len() > 0 && v.spent() {
			return hole.Derived(args...)
		}
		out.WriteString(text)
		rest = rest[used:]
		if used == 0 || len(rest) == 0 {
			return out.String()
		}
	}
}

// mktemp returns a fresh name, which counts as a temp folder wherever it lies.
func (v *invocation) mktemp() string {
	dir := v.mktempFolder()
	if hole.IsUnknown(absolute(v.dir, dir)) {
		dir = "/tmp"
	}
	name := path.Join(v.resolve(dir), fmt.Sprintf("tmp.%s%d", hole.Name, len(v.Temps)))
	put(&v.Temps, name, true)
	v.noteMade(name)
	return name
}

func (v *invocation) mktempFolder() string {
	long, _ := v.ValueOf("--tmpdir")
	short, hasShort := v.ValueOf("-p")
	switch {
	case long.Text != "":
		return long.Text
	case hasShort:
		return short.Text
	case len(v.Operands) > 0 && !v.Has("-t", "--tmpdir"):
		return path.Dir(v.operand(0))
	}
	return cmp.Or(v.value(v.state, "TMPDIR"), "/tmp")
}

// onPath returns the file that a program's name stands for.
func (v *invocation) onPath(name string) string {
	for dir := range strings.SplitSeq(v.Vars["PATH"], ":") {
		v.spend(stepWork)
		if path.IsAbs(dir) && v.Exists(path.Join(dir, name)) {
			return path.Join(dir, name)
		}
	}
	return hole.Any + "/" + name
}
