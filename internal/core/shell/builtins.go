package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// assign follows name=value, name+=value and name=(...).
func (e *expansion) assign(as *syntax.Assign, export bool) {
	if as.Name == nil {
		return
	}
	name := as.Name.Value
	if export {
		e.state = e.state.set("+"+name, "on")
	}
	if as.Naked {
		return
	}
	var values []string
	if as.Array != nil {
		for _, elem := range as.Array.Elems {
			if elem.Index != nil {
				e.substitutions(elem.Index, e.state)
			}
			if elem.Value != nil {
				values = append(values, program.Texts(e.fields([]*syntax.Word{elem.Value}))...)
			}
		}
	} else {
		values = []string{e.text(as.Value)}
	}
	if as.Index != nil {
		e.substitutions(as.Index, e.state)
	}
	if as.Index != nil || as.Append {
		old, known := e.values(e.state, name)
		switch e.spend(stepWork * len(old)); {
		case as.Index != nil || e.spent():
			values = []string{hole.Derived(values...)}
		case as.Array != nil:
			values = slices.Concat(old, values)
		case known:
			values[0] = e.copied(e.value(e.state, name)) + values[0]
		}
	}
	e.state = e.state.set(name, values...)
}

// declare follows export, local, declare and readonly.
func (a *analyzer) declare(decl *syntax.DeclClause, s *state) *state {
	e := expansion{analyzer: a, state: s}
	export, reference := decl.Variant.Value == "export", false
	for _, as := range decl.Args {
		if as.Name != nil {
			if locals, _ := a.values(e.state, "-locals"); locals != nil && len(locals) < maxDepth && decl.Variant.Value != "export" && !slices.Contains(locals, as.Name.Value) {
				e.state = e.state.set("-locals", append(slices.Clip(locals), as.Name.Value)...)
			}
			if e.assign(as, export); reference {
				e.state = e.state.set(as.Name.Value, hole.Any)
			}
			continue
		}
		if as.Value == nil {
			continue
		}
		for _, w := range e.fields([]*syntax.Word{as.Value}) {
			if name, value, ok := strings.Cut(w.Text, "="); ok {
				e.state = e.state.export(name, value)
			} else if strings.HasPrefix(w.Text, "-") {
				export = export || strings.Contains(w.Text, "x")
				reference = reference || strings.Contains(w.Text, "n")
			}
		}
	}
	return e.state
}

func (s *state) export(name, value string) *state {
	if !syntax.ValidName(name) {
		return s
	}
	return s.set("+"+name, "on").set(name, value)
}

// child is the state in which a new shell starts: it has no shell options, and
// no variable that was not exported.
func (v *invocation) child() *state {
	s := v.state.in(v.dir)
	for b := v.state.vars; b != nil && !v.spent(); b = b.older {
		v.spend(stepWork / 8)
		if _, inherited := v.Vars[b.name]; b.name[0] != '+' && b.name != "HOME" && !inherited && v.value(v.state, "+"+b.name) == "" {
			s = s.set(b.name, hole.Any)
		}
	}
	return s
}

// builtin follows the commands that change the shell itself.
func (v *invocation) builtin() {
	s, args := v.state, program.Texts(v.args)
	v.printed = true
	switch v.Name {
	case "cd", "pushd", "popd":
		v.cd()
		return
	case "true", ":":
		v.result = &outcome{ok: states{s}}
		return
	case "false":
		v.result = &outcome{failed: states{s}}
		return
	case "return", "break", "continue":
		v.jumped = v.union(v.jumped, states{s})
		fallthrough
	case "exit":
		v.result = &outcome{}
		return
	case "eval":
		code := word{Text: strings.Join(slices.DeleteFunc(args, func(s string) bool { return s == "--" }), " "), Span: v.whole}
		result := v.shellCode(code, s, v.io)
		v.result = &result
		return
	case "trap":
		if len(v.Operands) > 1 && v.Operands[0].Text != "-" {
			v.traps = append(v.traps, trap{v.Operands[0].Word, s})
		}
	case "alias":
		for _, arg := range args {
			if name, value, ok := strings.Cut(arg, "="); ok {
				put(&v.aliases, name, value)
			}
		}
	case "set":
		s = v.setOptions(args)
	case "shopt":
		for _, o := range v.Operands {
			if v.Has("-s") {
				s = s.set("-"+o.Text, "on")
			}
		}
	case "shift":
		n := 1
		if len(args) > 0 {
			n, _ = strconv.Atoi(args[0])
		}
		if values, _ := v.values(s, "@"); n > 0 && len(values) > 0 && !hole.StartsUnknown(values[0]) {
			s = s.set("@", values[min(n, len(values)):]...)
		}
	case "unset":
		for _, o := range v.Operands {
			if o.Text == "IFS" {
				s = s.set(o.Text, blanks)
			} else if syntax.ValidName(o.Text) && !v.Has("-f") {
				s = s.set(o.Text, "")
			}
		}
	default: // read, mapfile and getopts
		names := append(program.Texts(v.OperandWords()), "REPLY", "MAPFILE", "OPTARG")
		hole := hole.Derived(v.stdin())
		for _, name := range append(names, program.Texts(v.ValuesOf("-a"))...) {
			if syntax.ValidName(name) && v.value(s, name) != hole {
				s = s.set(name, hole)
			}
		}
		if line, more, _ := strings.Cut(v.stdin(), "\n"); v.Name == "read" && len(v.Operands) == 1 && syntax.ValidName(names[0]) && line != "" && more == "" && !v.Has("-d", "-n", "-u") {
			s = s.set(names[0], strings.TrimSpace(line))
		}
	}
	v.result = &outcome{ok: states{s}, failed: states{s}}
}

func (v *invocation) setOptions(args []string) *state {
	s := v.state
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			return s.set("@", args[i+1:]...)
		}
		if arg == "" || arg[0] != '-' && arg[0] != '+' {
			return s.set("@", args[i:]...)
		}
		errexit := strings.Contains(arg, "e")
		if strings.HasSuffix(arg, "o") && i+1 < len(args) {
			i++
			errexit = errexit || args[i] == "errexit"
		}
		if errexit && arg[0] == '-' {
			s = s.set("-errexit", "on")
		} else if errexit {
			s = s.set("-errexit", "")
		}
	}
	return s
}

// cd can fail when the folder is not there, and then what follows a ";" runs where it was.
func (v *invocation) cd() {
	s, to := v.state, "HOME"
	stack, _ := v.values(s, "-dirs")
	switch {
	case v.Name == "popd" && len(stack) > 0 && len(v.args) == 0:
		s, to = s.set("-dirs", stack[1:]...), stack[0]
	case v.Name == "popd" || v.Name == "pushd" && len(v.Operands) == 0:
		to = hole.Any
	case len(v.Operands) == 0 || v.Operands[0].Text == "-":
		if len(v.Operands) > 0 {
			to = "OLDPWD"
		}
		to = (&expansion{analyzer: v.analyzer, state: s}).orHole(to)
	default:
		to = v.Operands[0].Text
	}
	if v.Name == "pushd" {
		s = s.set("-dirs", append([]string{s.cwd}, stack[:min(len(stack), stepWork)]...)...)
	}
	dir := changeDir(s.cwd, to)
	v.spend(4 * len(dir))
	if v.Has("-P") {
		dir = v.Real(absolute(s.cwd, to))
	}
	v.result = &outcome{ok: states{s.set("OLDPWD", s.cwd).in(dir)}}
	if !hole.IsUnknown(dir) && !v.IsFolder(dir) && !v.made[v.Real(dir)] {
		v.result.failed = states{v.state}
	}
}
