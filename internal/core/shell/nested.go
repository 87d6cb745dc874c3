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
		switch {
		case o.Row == nil || !o.HasValue:
		case o.Row.Role == "shell":
			v.inShell(o.Value, nil)
		case o.Row.Role == "code":
			v.inline(o.Value)
		case o.Row.Role == "module":
			v.wrap(v.Rest)
			return
		}
	}
	for _, o := range v.Operands {
		if o.Role == "code" {
			v.inline(o.Word)
		}
	}
	if v.Rows == nil {
		v.guessWrapped()
	}
	switch v.RestRole() {
	case "command":
		v.wrap(v.Rest)
	case "shell-words":
		if len(v.Rest) == 1 {
			v.inShell(v.Rest[0], nil)
		} else if v.Rest != nil {
			v.inShell(word{Text: strings.Join(program.Texts(v.Rest), " "), Span: v.whole}, nil)
			v.wrap(v.Rest)
		}
	case "remote":
		v.elsewhere()
	case "script":
		v.script()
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
		inner := program.Parse(name, v.args[i+1:min(len(v.args), stepWork)])
		if i > 0 && v.args[i-1].Text == "--" || len(inner.Subcommands) > 0 || inner.Modes.Has(program.Shell) && inner.Has("-c") ||
			name == "rm" && inner.Has("--recursive") && inner.Has("--force") {
			v.invoke(v.args[i:], v.state, v.io.maybe())
			return
		}
	}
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
		if result := v.invoke(words, s, v.io); v.Modes.Has(program.SameShell) {
			v.result = &result
		}
	case v.Modes.Has(program.Shell) && !v.Modes.Has(program.Scripted): // sudo -s
		v.inShell(word{Text: v.stdin(), Span: v.whole}, nil)
	}
}

// elsewhere follows a command for another machine or a container. Its paths are not this machine's.
func (v *invocation) elsewhere() {
	words := v.Rest
	if i := slices.IndexFunc(words, func(w word) bool { return w.Text == "--" }); i >= 0 && v.Name != "ssh" {
		words = words[i+1:]
	}
	was := v.remote
	v.remote = true
	s, io := &state{cwd: "/" + hole.Any}, streams{in: v.io.in}
	switch {
	case v.Name != "ssh":
		v.invoke(words, s, io)
	case len(words) > 0:
		v.subshellCode(word{Text: strings.Join(program.Texts(words), " "), Span: v.whole}, s, io)
	default:
		v.subshellCode(word{Text: v.stdin(), Span: v.whole}, s, streams{})
	}
	v.remote = was
	if v.Name == "ssh" {
		v.print(hole.Foreign)
	}
}

// shellCode follows code that the program hands to a shell.
func (v *invocation) shellCode(code word, s *state, io streams) outcome {
	v.printed = true
	if v.markIfForeign(code.Text); strings.Contains(code.Text, hole.FileText) {
		// A file's text at the start of a line is the same as running the file.
		v.mark(action.Opaque)
		io.print(hole.Any)
		if code.Text = strings.ReplaceAll("\n"+code.Text, "\n"+hole.FileText, "\n"); strings.TrimSpace(code.Text) == "" {
			return either(states{s})
		}
	}
	return v.code(code, s, io)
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
	v.subshellCode(code, v.child().set("@", program.Texts(args)...), io)
}

// script follows a shell or an interpreter that takes its code from -c, a file or standard input.
func (v *invocation) script() {
	code, args := word{Span: v.whole}, v.Rest
	switch {
	case v.Modes.Has(program.Shell) && v.Has("-c"):
		if len(args) > 0 {
			s := v.child().set("@", program.Texts(args[min(2, len(args)):])...)
			if len(args) > 1 {
				s = s.set("0", args[1].Text)
			}
			v.subshellCode(args[0], s, v.io)
		}
		return
	case v.Modes.Has(program.Lists): // a syntax check
		return
	case len(args) == 0 || v.Modes.Has(program.Shell) && v.Has("-s") || v.Name == "php" && v.Dashes == 0:
		code.Text = v.stdin()
	case action.SchemeLength(args[0].Text) > 0 && !strings.HasPrefix(args[0].Text, "file:"):
		v.reach(action.HostOf(args[0].Text), args[0].Span)
		code.Text = hole.Foreign
	default:
		code = args[0].With(v.read(args[0], access{}))
		if args[0].Text == "/dev/fd/0" || args[0].Text == "/proc/self/fd/0" {
			code.Text = v.stdin()
		}
		if code.Text == hole.Any && !strings.HasPrefix(args[0].Text, "/dev/") && args[0].Text != "-" {
			code.Text = hole.FileText // generated, like any script that a build runs
		}
		args = args[1:]
	}
	if hole.In(code.Text) || !v.Modes.Has(program.Shell) {
		v.guessAll(args)
	}
	switch {
	case !v.Modes.Has(program.Shell):
		v.inline(code)
	case v.Modes.Has(program.SameShell):
		result := v.shellCode(code, v.state, v.io)
		v.result = &result
	default:
		v.inShell(code, args)
	}
}

func (v *invocation) guessAll(args []word) {
	for _, arg := range args {
		if !strings.HasPrefix(arg.Text, "-") || strings.Contains(arg.Text, "=") {
			v.guess(arg)
		}
	}
}

// runWritten follows a script that the same command wrote or downloaded.
func (v *invocation) runWritten(file word) {
	text := v.content(v.Real(absolute(v.dir, file.Text)))
	if text == hole.FileText {
		return
	}
	code := file.With(text)
	first, _, _ := strings.Cut(code.Text, "\n")
	switch {
	case hole.StartsUnknown(text) && !strings.HasPrefix(text, hole.FileText):
		v.markIfForeign(code.Text)
	case strings.HasPrefix(first, "#!") && !strings.Contains(first+" ", "sh "):
		v.inline(code)
	default:
		v.inShell(code, v.args)
	}
}

// env adds -S, which splits its value into a command.
func (v *invocation) env() {
	if code, ok := v.ValueOf("--split-string"); ok {
		v.inShell(code.With(code.Text+" "+program.Quote(program.Texts(v.Rest))), nil)
		v.Rest = nil
	}
}

// xargs turns its input into arguments. It covers GNU parallel too.
func (v *invocation) xargs() {
	words, input := v.Rest, v.stdin()
	v.Rest = nil
	if file, ok := v.ValueOf("--arg-file"); ok {
		input = v.content(v.Real(absolute(v.dir, file.Text)))
	}
	mark, replaces := v.ValueOf("-I")
	if given, _ := v.ValueOf("--replace"); v.Has("--replace") || v.Name == "parallel" {
		if mark = given; mark.Text == "" {
			mark.Text = "{}"
		}
		replaces = slices.ContainsFunc(words, func(w word) bool { return strings.Contains(w.Text, mark.Text) })
	}
	if i := slices.IndexFunc(words, func(w word) bool { return w.Text == ":::" }); i >= 0 {
		words, input = words[:i], strings.Join(program.Texts(words[i+1:]), "\n")
	}
	if len(words) == 0 {
		if v.Name == "parallel" {
			v.inShell(word{Text: input, Span: v.whole}, nil)
		} else {
			v.print(input)
		}
		return
	}
	separators := " \t\n\x00"
	if delimiter, ok := v.ValueOf("--delimiter"); ok || replaces || v.Has("--null") {
		separators = "\n\x00" + strings.TrimPrefix(delimiter.Text, `\n`)
	}
	items := strings.FieldsFunc(input, func(r rune) bool { return strings.ContainsRune(separators, r) })
	if len(items) == 0 {
		items = []string{hole.Any}
	}
	if !replaces || mark.Text == "" {
		for i := range items {
			items[i] = strings.Trim(items[i], `"'`)
		}
		words, mark.Text = append(slices.Clip(words), word{Text: "\x00", Span: v.whole}), "\x00"
	}
	v.forItems(words, mark.Text, items, replaces)
}

// forItems runs a command with the items in place of the mark: one at a time, or all at once.
func (v *invocation) forItems(words []word, mark string, items []string, singly bool) {
	v.printed = true
	for len(items) > 0 {
		batch := items
		if singly {
			batch = items[:1]
		}
		var filled []word
		for _, w := range words {
			switch {
			case w.Text == mark:
				for _, item := range batch {
					filled = append(filled, w.With(item))
				}
			case strings.Contains(w.Text, mark):
				if v.spend(len(w.Text) + strings.Count(w.Text, mark)*len(batch[0])); !v.spent() {
					w = w.With(strings.ReplaceAll(w.Text, mark, batch[0]))
				}
				fallthrough
			default:
				filled = append(filled, w)
			}
		}
		if v.Name == "parallel" && strings.Contains(filled[0].Text, " ") {
			v.inShell(word{Text: filled[0].Text + " " + program.Quote(program.Texts(filled[1:])), Span: v.whole}, nil)
		} else {
			v.invoke(filled, v.state, streams{out: v.io.out, unsure: v.io.unsure})
		}
		if items = items[len(batch):]; len(items) > 0 {
			if v.repeats = true; v.spent() {
				return
			}
		}
	}
}
