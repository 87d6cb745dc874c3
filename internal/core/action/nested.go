package action

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// runCode follows the commands and the code that a program is given to run.
func (v *invocation) runCode() {
	for _, o := range v.options {
		switch {
		case o.row == nil || !o.hasValue:
		case o.row.role == "shell":
			v.inShell(o.value, nil)
		case o.row.role == "code":
			v.inline(o.value)
		case o.row.role == "module":
			v.wrap(v.rest)
			return
		}
	}
	for _, o := range v.operands {
		if o.role == "code" {
			v.inline(o.word)
		}
	}
	if v.rows == nil {
		v.guessWrapped()
	}
	switch v.restRole() {
	case "command":
		v.wrap(v.rest)
	case "shell-words":
		if len(v.rest) == 1 {
			v.inShell(v.rest[0], nil)
		} else if v.rest != nil {
			v.inShell(word{text: strings.Join(texts(v.rest), " "), span: v.whole}, nil)
			v.wrap(v.rest)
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
		name := programName(arg.text)
		if lookupProgram(name) == nil {
			continue
		}
		inner := parseCommand(name, v.args[i+1:min(len(v.args), stepWork)])
		if i > 0 && v.args[i-1].text == "--" || len(inner.subcommands) > 0 || inner.modes.has(modeShell) && inner.has("-c") ||
			name == "rm" && inner.has("--recursive") && inner.has("--force") {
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
		name, value, ok := strings.Cut(words[0].text, "=")
		if ok && syntax.ValidName(name) {
			s = s.export(name, value)
		} else if name != "-" && name != "--" {
			break
		}
		words = words[1:]
	}
	switch {
	case v.modes.has(modeLists): // command -v
		for _, w := range words {
			v.print(v.onPath(w.text) + "\n")
		}
	case len(words) > 0:
		v.printed = true
		if result := v.invoke(words, s, v.io); v.modes.has(modeSameShell) {
			v.result = &result
		}
	case v.modes.has(modeShell) && !v.modes.has(modeScripted): // sudo -s
		v.inShell(word{text: v.stdin(), span: v.whole}, nil)
	}
}

// elsewhere follows a command for another machine or a container. Its paths are not this machine's.
func (v *invocation) elsewhere() {
	words := v.rest
	if i := slices.IndexFunc(words, func(w word) bool { return w.text == "--" }); i >= 0 && v.name != "ssh" {
		words = words[i+1:]
	}
	was := v.remote
	v.remote = true
	s, io := &state{cwd: "/" + anyText}, streams{in: v.io.in}
	switch {
	case v.name != "ssh":
		v.invoke(words, s, io)
	case len(words) > 0:
		v.subshellCode(word{text: strings.Join(texts(words), " "), span: v.whole}, s, io)
	default:
		v.subshellCode(word{text: v.stdin(), span: v.whole}, s, streams{})
	}
	v.remote = was
	if v.name == "ssh" {
		v.print(foreignText)
	}
}

// shellCode follows code that the program hands to a shell.
func (v *invocation) shellCode(code word, s *state, io streams) outcome {
	v.printed = true
	if v.markIfForeign(code.text); strings.Contains(code.text, fileText) {
		// A file's text at the start of a line is the same as running the file.
		v.mark(Opaque)
		io.print(anyText)
		if code.text = strings.ReplaceAll("\n"+code.text, "\n"+fileText, "\n"); strings.TrimSpace(code.text) == "" {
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
	if code.text == io.in {
		io.in = "" // the shell has read it
	}
	v.subshellCode(code, v.child().set("@", texts(args)...), io)
}

// script follows a shell or an interpreter that takes its code from -c, a file or standard input.
func (v *invocation) script() {
	code, args := word{span: v.whole}, v.rest
	switch {
	case v.modes.has(modeShell) && v.has("-c"):
		if len(args) > 0 {
			s := v.child().set("@", texts(args[min(2, len(args)):])...)
			if len(args) > 1 {
				s = s.set("0", args[1].text)
			}
			v.subshellCode(args[0], s, v.io)
		}
		return
	case v.modes.has(modeLists): // a syntax check
		return
	case len(args) == 0 || v.modes.has(modeShell) && v.has("-s") || v.name == "php" && v.dashes == 0:
		code.text = v.stdin()
	case schemeLength(args[0].text) > 0 && !strings.HasPrefix(args[0].text, "file:"):
		v.reach(hostOf(args[0].text), args[0].span)
		code.text = foreignText
	default:
		code = args[0].with(v.read(args[0], access{}))
		if args[0].text == "/dev/fd/0" || args[0].text == "/proc/self/fd/0" {
			code.text = v.stdin()
		}
		if code.text == anyText && !strings.HasPrefix(args[0].text, "/dev/") && args[0].text != "-" {
			code.text = fileText // generated, like any script that a build runs
		}
		args = args[1:]
	}
	if hasHole(code.text) || !v.modes.has(modeShell) {
		v.guessAll(args)
	}
	switch {
	case !v.modes.has(modeShell):
		v.inline(code)
	case v.modes.has(modeSameShell):
		result := v.shellCode(code, v.state, v.io)
		v.result = &result
	default:
		v.inShell(code, args)
	}
}

func (v *invocation) guessAll(args []word) {
	for _, arg := range args {
		if !strings.HasPrefix(arg.text, "-") || strings.Contains(arg.text, "=") {
			v.guess(arg)
		}
	}
}

// runWritten follows a script that the same command wrote or downloaded.
func (v *invocation) runWritten(file word) {
	text := v.content(v.real(absolute(v.dir, file.text)))
	if text == fileText {
		return
	}
	code := file.with(text)
	first, _, _ := strings.Cut(code.text, "\n")
	switch {
	case startsUnknown(text) && !strings.HasPrefix(text, fileText):
		v.markIfForeign(code.text)
	case strings.HasPrefix(first, "#!") && !strings.Contains(first+" ", "sh "):
		v.inline(code)
	default:
		v.inShell(code, v.args)
	}
}

// env adds -S, which splits its value into a command.
func (v *invocation) env() {
	if code, ok := v.valueOf("--split-string"); ok {
		v.inShell(code.with(code.text+" "+quoteAll(texts(v.rest))), nil)
		v.rest = nil
	}
}

// xargs turns its input into arguments. It covers GNU parallel too.
func (v *invocation) xargs() {
	words, input := v.rest, v.stdin()
	v.rest = nil
	if file, ok := v.valueOf("--arg-file"); ok {
		input = v.content(v.real(absolute(v.dir, file.text)))
	}
	mark, replaces := v.valueOf("-I")
	if given, _ := v.valueOf("--replace"); v.has("--replace") || v.name == "parallel" {
		if mark = given; mark.text == "" {
			mark.text = "{}"
		}
		replaces = slices.ContainsFunc(words, func(w word) bool { return strings.Contains(w.text, mark.text) })
	}
	if i := slices.IndexFunc(words, func(w word) bool { return w.text == ":::" }); i >= 0 {
		words, input = words[:i], strings.Join(texts(words[i+1:]), "\n")
	}
	if len(words) == 0 {
		if v.name == "parallel" {
			v.inShell(word{text: input, span: v.whole}, nil)
		} else {
			v.print(input)
		}
		return
	}
	separators := " \t\n\x00"
	if delimiter, ok := v.valueOf("--delimiter"); ok || replaces || v.has("--null") {
		separators = "\n\x00" + strings.TrimPrefix(delimiter.text, `\n`)
	}
	items := strings.FieldsFunc(input, func(r rune) bool { return strings.ContainsRune(separators, r) })
	if len(items) == 0 {
		items = []string{anyText}
	}
	if !replaces || mark.text == "" {
		for i := range items {
			items[i] = strings.Trim(items[i], `"'`)
		}
		words, mark.text = append(slices.Clip(words), word{text: "\x00", span: v.whole}), "\x00"
	}
	v.forItems(words, mark.text, items, replaces)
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
			case w.text == mark:
				for _, item := range batch {
					filled = append(filled, w.with(item))
				}
			case strings.Contains(w.text, mark):
				if v.spend(len(w.text) + strings.Count(w.text, mark)*len(batch[0])); !v.spent() {
					w = w.with(strings.ReplaceAll(w.text, mark, batch[0]))
				}
				fallthrough
			default:
				filled = append(filled, w)
			}
		}
		if v.name == "parallel" && strings.Contains(filled[0].text, " ") {
			v.inShell(word{text: filled[0].text + " " + quoteAll(texts(filled[1:])), span: v.whole}, nil)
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
