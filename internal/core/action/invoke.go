package action

import (
	"cmp"
	"fmt"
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

	changesData bool // a statement of its SQL does more than read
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
		return outcome{ok: states{e.state}, failed: states{e.state}, routine: true}
	}
	if alias, ok := a.aliases[words[0].text]; ok {
		delete(a.aliases, words[0].text) // an alias does not expand inside itself
		a.code(word{text: alias + " " + quoteAll(texts(words[1:])), span: a.span}, e.state, io.maybe())
		a.aliases[words[0].text] = alias
	}
	var result outcome
	f := a.functions[words[0].text]
	if f != nil {
		result, io = a.callFunction(f, texts(words[1:]), e.state, io), io.maybe()
	}
	// A declaration may not have run, so a known program of the same name is followed too.
	if f == nil {
		result = a.invoke(words, e.state, io)
	} else if lookupProgram(words[0].text) != nil {
		result = a.both(result, a.invoke(words, e.state, io))
	}
	if len(call.Assigns) == 0 {
		return result
	}
	// Assignments before a command last only as long as it does.
	var names []string
	for b := e.state.vars; b != outer.vars; b = b.older {
		names = append(names, b.name)
	}
	undo := func(all states) states {
		all = slices.Clone(all)
		for i, s := range all {
			if all[i] = outer.in(s.cwd); s.vars != e.state.vars {
				all[i] = a.restore(s, outer, names)
			}
		}
		return all
	}
	return outcome{ok: undo(result.ok), failed: undo(result.failed)}
}

// programIn names the program that a word runs, seeing through a link to a known one or a copy of it.
func (a *analyzer) programIn(w word, s *state) string {
	name := programName(w.text)
	if a.FoldCase {
		name = strings.ToLower(name)
	}
	if !strings.Contains(w.text, "/") || a.remote || lookupProgram(name) != nil {
		return name
	}
	file := a.real(absolute(s.cwd, w.text))
	if original := path.Base(cmp.Or(a.copies[file], file)); lookupProgram(original) != nil {
		return original
	}
	return name
}

// invoke records the run of a program and all that follows from its arguments.
func (a *analyzer) invoke(words []word, s *state, io streams) outcome {
	if len(words) == 0 || a.full() || !a.enter() {
		return either(states{s})
	}
	if len(words) > maxFields {
		a.limit(fmt.Sprintf("a program has more than the limit of %d arguments", maxFields))
		words = words[:maxFields]
	}
	defer func() { a.depth-- }()
	name := a.programIn(words[0], s)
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
	case isUnknown(name) || isAmbiguous(words) || strings.Contains(name, anyDepth):
		v.mark(Unresolved)
		v.markIfForeign(name)
	case len(v.row().subcommands) > 0 && len(v.operands) > 0 && !v.operands[0].doubtful && startsUnknown(v.operands[0].text) && v.row().operands == nil:
		v.mark(Unresolved) // as good as an unknown name: git $verb
	case strings.Contains(words[0].text, "/") && len(a.written) > 0:
		v.runWritten(words[0])
	}
	if a.spend(len(v.options) * len(words)); len(v.options) < stepWork || !a.spent() {
		v.follow()
	}
	if v.result != nil {
		return *v.result
	}
	return outcome{ok: states{s}, failed: states{s}, routine: v.modes.has(modeRoutine)}
}

// isAmbiguous reports whether the program is given by a glob that does not match exactly one file.
func isAmbiguous(words []word) bool {
	first := words[0]
	return first.globbed && first.text != "[" && (strings.ContainsAny(path.Base(first.text), "*?[") || len(words) > 1 && words[1].globbed && words[1].span == first.span)
}

func (v *invocation) follow() {
	if v.rows == nil {
		v.mark(Opaque)
	}
	if v.modes.has(modeDryRun) {
		v.mark(DryRun)
		if v.row().handler == "git" {
			v.gitDryRun()
		}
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
		filter := "*"
		if len(v.operands) > 0 && v.operands[0].role == "pattern" && !v.has("--invert-match") {
			filter = regexpFilter(v.operands[0].text)
		}
		return strings.ReplaceAll(input, anyDepth+"\n", anyDepth+"/"+filter+"\n")
	}
	return derived(append(texts(v.args), input)...)
}

// changeDir is cd: ".." is taken by name, before symlinks.
func changeDir(dir, to string) string {
	name := absolute(dir, to)
	if len(name) > maxPath || climbsOutOfHole(name) {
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
	case "apply-patch":
		v.applyPatch()
	case "tar":
		v.tar()
	case "zip":
		v.zip()
	case "unzip":
		v.unzip()
	case "compress":
		v.compress()
	case "patch":
		v.patch()
	case "bun":
		if len(v.operands) > 0 && v.operands[0].text == "-" {
			v.inline(v.operands[0].with(v.stdin()))
		}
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
	case "uv":
		if len(v.rest) > 0 && (v.rest[0].text == "-" || path.Ext(v.rest[0].text) == ".py" || schemeLength(v.rest[0].text) > 0) {
			v.rest = slices.Concat([]word{v.rest[0].with("python")}, v.rest)
		}
	case "at":
		v.inShell(word{text: v.stdin(), span: v.whole}, nil)
	case "typed":
		for _, o := range v.operands {
			v.embedded(o.word)
		}
	case "git":
		v.git()
	case "powershell":
		v.mark(Unparsed)
		v.actions[v.run].Note = "PowerShell is not parsed"
	default:
		panic("programs.txt: unknown handler " + handler)
	}
}
