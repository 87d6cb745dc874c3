package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// runCode follows the commands and the code that a program is given to run.
func (v *invocation) runCode() {
	for _, o := range v.Options {
		switch o.Role() {
		case program.RoleShell:
			v.inShell(o.Value, nil)
		case program.RoleRemoteShell:
			v.remoteShell(o.Value)
		case program.RoleCode:
			v.inline(o.Value)
		case program.RoleModule:
			v.wrap(v.Rest)
			return
		}
	}
	for _, o := range v.Operands {
		if o.Role == program.RoleCode {
			v.inline(o.Word)
		}
	}
	if v.isOpaque() && v.RestRole() == "" {
		v.guessWrapped()
	}
	switch v.RestRole() {
	case program.RoleCommand:
		v.wrap(v.Rest)
	case program.RoleShellWords:
		v.shellWords()
	case program.RoleRemote:
		v.remoteCommand()
	case program.RoleScript:
		v.script()
	}
}

// shellWords follows several words both as shell code and as a command, since programs differ in that.
func (v *invocation) shellWords() {
	switch {
	case len(v.Rest) == 1:
		v.inShell(v.Rest[0], nil)
	case v.Rest != nil:
		v.inShell(v.word(joined(v.Rest)), nil)
		v.wrap(v.Rest)
	}
}

// guessWrapped follows a command among an unknown program's arguments, as in
// "op run -- git push". A known name alone is not enough, since "install" or
// "rm" is as likely a subcommand of the program itself.
func (v *invocation) guessWrapped() {
	for i, arg := range v.args[:min(len(v.args), maxWrapperWords)] {
		name := program.Name(arg.Text)
		if program.Lookup(name) == nil {
			continue
		}
		followsDashes := i > 0 && v.args[i-1].Text == "--"
		inner := program.Parse(name, v.args[i+1:min(len(v.args), stepWork)])
		if followsDashes || isUnmistakable(inner) {
			v.invoke(v.args[i:], v.state, v.io.maybe())
			return
		}
	}
}

// isUnmistakable reports whether a command could hardly be another program's arguments.
func isUnmistakable(c *program.Command) bool {
	runsShellCode := c.Modes.Has(program.Shell) && c.Has("-c")
	removesTree := c.Name == "rm" && c.Has("--recursive") && c.Has("--force")
	return len(c.Subcommands) > 0 || runsShellCode || removesTree
}

// wrap follows the command that a wrapper starts.
func (v *invocation) wrap(words []word) {
	s := v.state
	if v.dir != s.cwd {
		s = s.in(v.dir)
	}
	for len(words) > 0 {
		name, value, ok := strings.Cut(words[0].Text, "=")
		if ok && syntax.ValidName(name) {
			s = s.export(name, value)
		} else if name != "-" && name != "--" {
			break
		}
		words = words[1:]
	}
	switch {
	case v.Modes.Has(program.Lists): // command -v
		for _, w := range words {
			v.print(v.onPath(w.Text) + "\n")
		}
	case len(words) > 0:
		v.printed = true
		result := v.invoke(words, s, v.io)
		if v.Modes.Has(program.SameShell) {
			v.result = &result
		}
	case v.Modes.Has(program.Shell) && !v.Modes.Has(program.Scripted): // sudo -s
		v.inShell(v.word(v.stdin()), nil)
	}
}

// shellCode follows code that the program hands to a shell.
func (v *invocation) shellCode(code word, s *state, io streams) outcome {
	v.printed = true
	v.markIfForeign(code.Text)
	if strings.Contains(code.Text, hole.FileText) {
		// A file's text at the start of a line is the same as running the file.
		v.mark(action.Opaque)
		io.print(hole.Any)
		code.Text = strings.ReplaceAll("\n"+code.Text, "\n"+hole.FileText, "\n")
		if strings.TrimSpace(code.Text) == "" {
			return either(states{s})
		}
	}
	return v.code(code, s, io)
}

// child is the state in which a new shell starts: it has no shell options, and
// no variable that was not exported.
func (v *invocation) child() *state {
	s := v.state.in(v.dir)
	for b := v.state.vars; b != nil && !v.spent(); b = b.older {
		v.spend(stepWork / 8)
		_, inSession := v.Vars[b.name]
		isInherited := inSession || b.name == "HOME" || strings.HasPrefix(b.name, exportedPrefix)
		if !isInherited && v.value(v.state, exportedPrefix+b.name) == "" {
			s = s.set(b.name, hole.Any)
		}
	}
	return s
}

// embedded follows a shell command found inside other code. It may be only a
// fragment, so a failure to parse it says nothing.
func (v *invocation) embedded(code word) {
	from := len(v.actions)
	v.subshellCode(code, v.child(), streams{})
	v.printed = false
	v.secretSources = slices.DeleteFunc(v.secretSources, func(run int) bool { return run >= from })
	kept := slices.DeleteFunc(v.actions[from:], func(a action.Action) bool { return a.Traits.Has(action.Unparsed) })
	v.actions = v.actions[:from+len(kept)]
}

func (v *invocation) subshellCode(code word, s *state, io streams) {
	v.shell(states{s}, func(states) outcome { return v.shellCode(code, s, io) })
}

// inShell follows code in a new shell, with the given positional parameters.
func (v *invocation) inShell(code word, args []word) {
	io := v.io
	if code.Text == io.in {
		io.in = "" // the shell has read it
	}
	v.subshellCode(code, v.child().set(varArgs, program.Texts(args)...), io)
}
