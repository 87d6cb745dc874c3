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
	if name, ok := v.ValueOf("-v"); v.Name == "printf" && ok && syntax.ValidName(name.Text) {
		v.printed, v.result = true, &outcome{ok: states{v.state.set(name.Text, v.formatted(program.Texts(v.args[min(2, len(v.args)):])))}}
		return
	}
	if v.Name == "mktemp" {
		v.result = &outcome{ok: states{v.state}}
	}
	if v.io.out == nil {
		return
	}
	lines := func(change func(string) string) {
		for _, o := range v.Operands {
			v.print(change(o.Text) + "\n")
		}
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
		lines(func(name string) string {
			if name = strings.TrimRight(name, "/"); hole.IsUnknown(path.Base(name)) {
				return hole.Derived(name)
			}
			if strings.Contains(name, hole.Depth) {
				return path.Dir(name) + "/" + hole.Name
			}
			return path.Dir(name)
		})
	case "basename":
		if len(v.Operands) > 0 {
			name := hole.Fill(path.Base(v.Operands[0].Text), hole.Name)
			if len(v.Operands) == 2 {
				name = cmp.Or(strings.TrimSuffix(name, v.Operands[1].Text), name)
			}
			if strings.Contains(name, hole.Name) && hole.IsUnknown(v.Operands[0].Text) {
				name = hole.Derived(v.Operands[0].Text)
			}
			v.print(name + "\n")
		}
	case "realpath", "readlink":
		lines(func(name string) string {
			if hole.In(name) {
				return name
			}
			return v.Real(absolute(v.dir, name))
		})
	case "which":
		lines(v.onPath)
	case "ls":
		if len(v.Operands) > 0 && (v.Operands[0].Globbed || v.isFile(v.Operands[0].Text)) && (len(v.Options) == 0 || v.Has("--directory")) {
			lines(func(name string) string { return name })
		}
	case "printenv":
		lines((&expansion{analyzer: v.analyzer, state: v.state}).orHole)
	case "whoami":
		v.print(cmp.Or(v.Vars["USER"], path.Base(v.Home)) + "\n")
	default: // date, seq, uuidgen and others that print a plain word
		if v.Name != "date" || !strings.ContainsAny(strings.Join(program.Texts(v.args), ""), "/.~") {
			v.print(hole.Name + "\n")
		}
	}
}

func (v *invocation) echoed(args []string) string {
	end, escapes := "\n", false
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], "neE") == "" {
		if strings.Contains(args[0], "n") {
			end = ""
		}
		escapes = escapes || strings.Contains(args[0], "e")
		args = args[1:]
	}
	if escapes {
		return v.formatted([]string{"%b", strings.Join(args, " ")}) + end
	}
	return strings.Join(args, " ") + end
}

// formatted is printf. Padding could be huge, so a format that asks for any is not worked out.
func (v *invocation) formatted(args []string) string {
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		return ""
	}
	format, rest := args[0], args[1:]
	for _, verb := range strings.Split(strings.ReplaceAll(format, "%%", ""), "%")[1:] {
		if verb == "" || !strings.ContainsAny(verb[:1], "sbd") {
			return hole.Derived(args...)
		}
	}
	format = strings.ReplaceAll(format, "%d", "%s") // a hole is not a number
	var out strings.Builder
	for {
		text, used, err := expand.Format(&expand.Config{}, format, rest)
		if v.spend(len(format) + len(text)); err != nil || out.Len() > 0 && v.spent() {
			return hole.Derived(args...)
		}
		out.WriteString(text)
		if rest = rest[used:]; used == 0 || len(rest) == 0 {
			return out.String()
		}
	}
}

// mktemp returns a fresh name, which counts as a temp folder wherever it lies.
func (v *invocation) mktemp() string {
	dir := cmp.Or(v.value(v.state, "TMPDIR"), "/tmp")
	if given, _ := v.ValueOf("--tmpdir"); given.Text != "" {
		dir = given.Text
	} else if given, ok := v.ValueOf("-p"); ok {
		dir = given.Text
	} else if len(v.Operands) > 0 && !v.Has("-t", "--tmpdir") {
		dir = path.Dir(v.Operands[0].Text)
	}
	if hole.IsUnknown(absolute(v.dir, dir)) {
		dir = "/tmp"
	}
	name := path.Join(v.Real(absolute(v.dir, dir)), fmt.Sprintf("tmp.%s%d", hole.Name, len(v.Temps)))
	put(&v.Temps, name, true)
	v.noteMade(name)
	return name
}

func (v *invocation) onPath(name string) string {
	for dir := range strings.SplitSeq(v.Vars["PATH"], ":") {
		if v.spend(stepWork); path.IsAbs(dir) && v.Exists(path.Join(dir, name)) {
			return path.Join(dir, name)
		}
	}
	return hole.Any + "/" + name
}
