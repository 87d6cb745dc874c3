package action

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// invocation is one program being run in one state.
type invocation struct {
	*analyzer
	*command
	args  []word // as given, without the program
	state *state
	dir   string // the state's folder, or the one that an option chose
	io    streams
	whole Span
	run   int // the index of its run action

	input   []string // the text of the files that it reads
	sent    bool     // it uploads
	fetched bool     // its output is downloaded
	printed bool     // its output is accounted for
	result  *outcome // set if it changes the shell
}

// simple follows assignments and the command after them.
func (a *analyzer) simple(call *syntax.CallExpr, s *state, io streams) outcome {
	e := expansion{analyzer: a, state: s, in: io.in}
	words := e.fields(call.Args)
	outer := e.state
	for _, assign := range call.Assigns {
		e.assign(assign, len(words) > 0)
	}
	if len(words) == 0 {
		return either(states{e.state})
	}
	if alias, ok := a.aliases[words[0].text]; ok {
		delete(a.aliases, words[0].text) // an alias does not expand inside itself
		a.code(word{text: alias + " " + quoteAll(texts(words[1:])), span: a.span}, e.state, io.maybe())
		a.aliases[words[0].text] = alias
	}
	if f := a.functions[words[0].text]; f != nil {
		result := a.callFunction(f, texts(words[1:]), e.state, io)
		if lookupProgram(words[0].text) == nil {
			return result
		}
		// The declaration may not have run, so the program of that name is followed too.
		return a.both(result, a.invoke(words, e.state, io.maybe()))
	}
	result := a.invoke(words, e.state, io)
	if e.state == outer {
		return result
	}
	// Assignments before a command last only as long as it does.
	restore := func(all states) states {
		all = slices.Clone(all)
		for i, s := range all {
			if s.vars == e.state.vars {
				all[i] = outer.in(s.cwd)
			}
		}
		return all
	}
	return outcome{restore(result.ok), restore(result.failed)}
}

// invoke records the run of a program and all that follows from its arguments.
func (a *analyzer) invoke(words []word, s *state, io streams) outcome {
	if len(words) == 0 || !a.enter() {
		return either(states{s})
	}
	defer func() { a.depth-- }()
	name := programName(words[0].text)
	if a.FoldCase {
		name = strings.ToLower(name)
	}
	v := &invocation{
		analyzer: a, command: parseCommand(name, words[1:]), args: words[1:], state: s, dir: s.cwd, io: io,
		whole: Span{words[0].span.Start, max(words[0].span.End, words[len(words)-1].span.End)}, run: len(a.actions),
	}
	v.typed = words[0].text
	if s.vars != nil && a.value(s, "-redirected") != "" {
		v.typed = anyText + "/" + name
	}
	argv := append(make([]string, 0, len(words)), shown(name))
	for _, w := range v.args[min(v.globals, len(v.args)):] {
		argv = append(argv, shown(w.text))
	}
	if a.spend(len(words) * stepWork / 4); len(words) > stepWork && a.depth > 8 && a.spent() {
		return either(states{s})
	}
	a.add(Action{Kind: Run, Argv: argv, Span: v.whole, command: v.command})

	switch {
	case isUnknown(name) || words[0].globbed && name != "[" && strings.ContainsAny(name, "*?[") || strings.Contains(name, anyDepth):
		v.mark(Unresolved)
		v.markIfForeign(name)
	case len(v.row().subcommands) > 0 && len(v.operands) > 0 && !v.operands[0].doubtful && startsUnknown(v.operands[0].text) && v.row().operands == nil:
		v.mark(Unresolved) // as good as an unknown name: git $verb
	case strings.Contains(words[0].text, "/") && len(a.written) > 0:
		v.runWritten(words[0])
	}
	v.follow()
	if v.result != nil {
		return *v.result
	}
	return either(states{s})
}

func (v *invocation) follow() {
	if v.rows == nil {
		v.mark(Opaque)
	}
	if v.modes.has(modeDryRun) {
		v.mark(DryRun)
		v.io.print(anyText)
		return
	}
	for _, o := range v.options {
		if o.row != nil && o.row.role == "chdir" && o.hasValue {
			v.dir = changeDir(v.dir, o.value.text)
		}
	}
	v.actions[v.run].Dir = shown(v.dir)
	v.handle(v.row().handler)
	v.applyRoles()

	// Data moves from what is read, through connections, to what is written.
	own := v.actions[v.run+1:]
	if len(own) > 1 && !slices.ContainsFunc(own, func(a Action) bool { return a.Kind == Run }) {
		order := []Kind{Read, Connect, Write, Delete}
		slices.SortStableFunc(own, func(x, y Action) int {
			return cmp.Compare(slices.Index(order, x.Kind), slices.Index(order, y.Kind))
		})
	}
	v.runCode()
	if !v.printed && v.io.out != nil {
		v.print(v.output())
	}
}

func (v *invocation) mark(traits Traits) { v.actions[v.run].Traits |= traits }

func (v *invocation) markIfForeign(code string) {
	if isForeign(code) {
		v.mark(DownloadedCode)
	}
}

func (v *invocation) print(text string) {
	v.printed = true
	v.io.print(text)
}

// stdin returns the standard input, and charges for looking at it.
func (v *invocation) stdin() string { return v.copied(v.io.in) }

// output is what the program prints, as far as the table tells.
func (v *invocation) output() string {
	input := strings.Join(v.input, "")
	if v.input == nil || !v.modes.has(modePasses|modeSelects) {
		input += v.stdin()
	}
	switch {
	case v.fetched || v.modes.has(modeDecodes):
		return foreignText
	case v.modes.has(modeQuiet | modeSetup):
		return ""
	case v.modes.has(modePasses):
		return input
	case v.modes.has(modeSelects) && strings.Contains(input, anyDepth):
		// Some of what find printed, and so no longer all of a folder.
		return strings.ReplaceAll(input, anyDepth+"\n", anyDepth+"/*\n")
	}
	return derived(append(texts(v.args), input)...)
}

// changeDir is cd: ".." is taken by name, before symlinks.
func changeDir(dir, to string) string {
	name := absolute(dir, to)
	if i := strings.Index(name, holePrefix); len(name) > maxPath || i >= 0 && strings.Contains(name[i:], "/..") {
		return "/" + anyText
	}
	return path.Clean(name)
}

// handle runs the code for a program that the table's roles cannot describe.
func (v *invocation) handle(handler string) {
	switch handler {
	case "":
	case "builtin":
		v.builtin()
	case "print":
		v.printer()
	case "copy":
		v.copyFiles()
	case "tar":
		v.tar()
	case "dd":
		v.dd()
	case "sed":
		v.sed()
	case "awk":
		v.awk()
	case "find":
		v.find()
	case "fd":
		v.fd()
	case "xargs":
		v.xargs()
	case "env":
		v.env()
	case "download":
		v.download()
	case "httpie":
		v.httpie()
	case "mise":
		// The tools to use come before "--".
		v.rest = v.rest[slices.IndexFunc(v.rest, func(w word) bool { return w.text == "--" })+1:]
	case "git":
		v.git()
	case "powershell":
		v.mark(Unparsed)
		v.actions[v.run].Note = "PowerShell is not parsed"
	default:
		panic("programs.txt: unknown handler " + handler)
	}
}
