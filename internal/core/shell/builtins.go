package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// builtin follows the commands that change the shell itself.
func (v *invocation) builtin() {
	v.printed = true
	result := v.builtinOutcome()
	v.result = &result
}

func (v *invocation) builtinOutcome() outcome {
	s := v.state
	switch v.Name {
	case "cd", "pushd", "popd":
		return v.cd()
	case "true", ":":
		return outcome{ok: states{s}}
	case "false":
		return outcome{failed: states{s}}
	case "return", "break", "continue":
		v.jumped = v.union(v.jumped, states{s})
		return outcome{}
	case "exit":
		return outcome{}
	case "eval":
		args := slices.DeleteFunc(program.Texts(v.args), func(arg string) bool { return arg == "--" })
		return v.shellCode(v.word(strings.Join(args, " ")), s, v.io)
	case "trap":
		if len(v.Operands) > 1 && v.operand(0) != "-" {
			v.traps = append(v.traps, trap{v.Operands[0].Word, s})
		}
	case "alias":
		for _, arg := range v.args {
			if name, value, ok := strings.Cut(arg.Text, "="); ok {
				put(&v.aliases, name, value)
			}
		}
	case "set":
		s = v.setOptions(program.Texts(v.args))
	case "shopt":
		s = v.shopt()
	case "shift":
		s = v.shift()
	case "unset":
		s = v.unset()
	default: // read, mapfile and getopts
		s = v.readVariables()
	}
	return either(states{s})
}

func (v *invocation) setOptions(args []string) *state {
	s := v.state
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			return s.set(varArgs, args[i+1:]...)
		}
		if !hasAnyPrefix(arg, "-", "+") {
			return s.set(varArgs, args[i:]...)
		}
		errexit := strings.Contains(arg, "e")
		if strings.HasSuffix(arg, "o") && i+1 < len(args) {
			i++
			errexit = errexit || args[i] == "errexit"
		}
		if errexit && arg[0] == '-' {
			s = s.set(varErrexit, "on")
		} else if errexit {
			s = s.set(varErrexit, "")
		}
	}
	return s
}

func (v *invocation) shopt() *state {
	s := v.state
	if v.Has("-s") {
		for _, o := range v.Operands {
			s = s.set(optionPrefix+o.Text, "on")
		}
	}
	return s
}

func (v *invocation) shift() *state {
	n := 1
	if len(v.args) > 0 {
		n, _ = strconv.Atoi(v.args[0].Text)
	}
	values, _ := v.values(v.state, varArgs)
	if n <= 0 || len(values) == 0 || hole.StartsUnknown(values[0]) {
		return v.state
	}
	return v.state.set(varArgs, values[min(n, len(values)):]...)
}

func (v *invocation) unset() *state {
	s := v.state
	for _, o := range v.Operands {
		if o.Text == "IFS" {
			s = s.set(o.Text, blanks)
		} else if syntax.ValidName(o.Text) && !v.Has("-f") {
			s = s.set(o.Text, "")
		}
	}
	return s
}

// readVariables makes unknown all that the builtin may set, unless one known line goes to one variable.
func (v *invocation) readVariables() *state {
	s := v.state
	names := append(program.Texts(v.OperandWords()), "REPLY", "MAPFILE", "OPTARG")
	names = append(names, program.Texts(v.ValuesOf("-a"))...)
	unknown := hole.Derived(v.stdin())
	for _, name := range names {
		if syntax.ValidName(name) && v.value(s, name) != unknown {
			s = s.set(name, unknown)
		}
	}
	line, more, _ := strings.Cut(v.stdin(), "\n")
	isOneLine := line != "" && more == ""
	isPlainRead := v.Name == "read" && !v.Has("-d", "-n", "-u")
	hasOneVariable := len(v.Operands) == 1 && syntax.ValidName(names[0])
	if isOneLine && isPlainRead && hasOneVariable {
		s = s.set(names[0], strings.TrimSpace(line))
	}
	return s
}

// cd can fail when the folder is not there, and then what follows a ";" runs where it was.
func (v *invocation) cd() outcome {
	s := v.state
	stack, _ := v.values(s, varDirs)
	var to string
	switch {
	case v.Name == "popd" && len(stack) > 0 && len(v.args) == 0:
		to = stack[0]
		s = s.set(varDirs, stack[1:]...)
	case v.Name == "popd", v.Name == "pushd" && len(v.Operands) == 0:
		to = hole.Any
	case len(v.Operands) == 0:
		to = v.valueOrHole(s, "HOME")
	case v.operand(0) == "-":
		to = v.valueOrHole(s, "OLDPWD")
	default:
		to = v.operand(0)
	}
	if v.Name == "pushd" {
		s = s.set(varDirs, append([]string{s.cwd}, stack[:min(len(stack), stepWork)]...)...)
	}
	dir := changeDir(s.cwd, to)
	v.spend(4 * len(dir))
	if v.Has("-P") {
		dir = v.Real(absolute(s.cwd, to))
	}
	result := outcome{ok: states{s.set("OLDPWD", s.cwd).in(dir)}}
	if !hole.IsUnknown(dir) && !v.IsFolder(dir) && !v.made[v.Real(dir)] {
		result.failed = states{v.state}
	}
	return result
}
