package action

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// printer follows the programs whose output can be worked out, and is often
// used as a path or as code.
func (v *invocation) printer() {
	if name, ok := v.valueOf("-v"); v.name == "printf" && ok && syntax.ValidName(name.text) {
		v.printed, v.result = true, &outcome{ok: states{v.state.set(name.text, v.formatted(texts(v.args[min(2, len(v.args)):])))}}
		return
	}
	if v.name == "mktemp" {
		v.result = &outcome{ok: states{v.state}}
	}
	if v.io.out == nil {
		return
	}
	lines := func(change func(string) string) {
		for _, o := range v.operands {
			v.print(change(o.text) + "\n")
		}
	}
	switch v.name {
	case "echo":
		v.print(v.echoed(texts(v.args)))
	case "printf":
		v.print(v.formatted(texts(v.args)))
	case "pwd":
		v.print(v.dir + "\n")
	case "mktemp":
		v.print(v.mktemp() + "\n")
	case "dirname":
		lines(func(name string) string {
			if name = strings.TrimRight(name, "/"); isUnknown(path.Base(name)) {
				return derived(name)
			}
			if strings.Contains(name, anyDepth) {
				return path.Dir(name) + "/" + someName
			}
			return path.Dir(name)
		})
	case "basename":
		if len(v.operands) > 0 {
			name := fill(path.Base(v.operands[0].text), someName)
			if len(v.operands) == 2 {
				name = cmp.Or(strings.TrimSuffix(name, v.operands[1].text), name)
			}
			if strings.Contains(name, someName) && isUnknown(v.operands[0].text) {
				name = derived(v.operands[0].text)
			}
			v.print(name + "\n")
		}
	case "realpath", "readlink":
		lines(func(name string) string {
			if hasHole(name) {
				return name
			}
			return v.real(absolute(v.dir, name))
		})
	case "which":
		lines(v.onPath)
	case "ls":
		if len(v.operands) > 0 && (v.operands[0].globbed || v.isFile(v.operands[0].text)) && (len(v.options) == 0 || v.has("--directory")) {
			lines(func(name string) string { return name })
		}
	case "printenv":
		lines((&expansion{analyzer: v.analyzer, state: v.state}).orHole)
	case "whoami":
		v.print(cmp.Or(v.Vars["USER"], path.Base(v.Home)) + "\n")
	default: // date, seq, uuidgen and others that print a plain word
		if v.name != "date" || !strings.ContainsAny(strings.Join(texts(v.args), ""), "/.~") {
			v.print(someName + "\n")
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
			return derived(args...)
		}
	}
	format = strings.ReplaceAll(format, "%d", "%s") // a hole is not a number
	var out strings.Builder
	for {
		text, used, err := expand.Format(&expand.Config{}, format, rest)
		if v.spend(len(format) + len(text)); err != nil || out.Len() > 0 && v.spent() {
			return derived(args...)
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
	if given, _ := v.valueOf("--tmpdir"); given.text != "" {
		dir = given.text
	} else if given, ok := v.valueOf("-p"); ok {
		dir = given.text
	} else if len(v.operands) > 0 && !v.has("-t", "--tmpdir") {
		dir = path.Dir(v.operands[0].text)
	}
	if isUnknown(absolute(v.dir, dir)) {
		dir = "/tmp"
	}
	name := path.Join(v.real(absolute(v.dir, dir)), fmt.Sprintf("tmp.%s%d", someName, len(v.temps)))
	put(&v.temps, name, true)
	v.noteMade(name)
	return name
}

func (v *invocation) onPath(name string) string {
	for dir := range strings.SplitSeq(v.Vars["PATH"], ":") {
		if v.spend(stepWork); path.IsAbs(dir) && v.exists(path.Join(dir, name)) {
			return path.Join(dir, name)
		}
	}
	return anyText + "/" + name
}
