package shell

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// invocation is one program being run in one state.
type invocation struct {
	*analyzer
	*program.Command
	args  []word // as given, without the program
	state *state
	dir   string // the state's folder, or the one that an option chose
	io    streams
	whole program.Span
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
	if alias, ok := a.aliases[words[0].Text]; ok {
		delete(a.aliases, words[0].Text) // an alias does not expand inside itself
		a.code(word{Text: alias + " " + program.Quote(program.Texts(words[1:])), Span: a.span}, e.state, io.maybe())
		a.aliases[words[0].Text] = alias
	}
	var result outcome
	f := a.functions[words[0].Text]
	if f != nil {
		result, io = a.callFunction(f, program.Texts(words[1:]), e.state, io), io.maybe()
	}
	// A declaration may not have run, so a known program of the same name is followed too.
	if f == nil {
		result = a.invoke(words, e.state, io)
	} else if program.Lookup(words[0].Text) != nil {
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
	name := program.Name(w.Text)
	if a.FoldCase {
		name = strings.ToLower(name)
	}
	if !strings.Contains(w.Text, "/") || a.remote || program.Lookup(name) != nil {
		return name
	}
	file := a.Real(absolute(s.cwd, w.Text))
	if original := path.Base(cmp.Or(a.copies[file], file)); program.Lookup(original) != nil {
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
		analyzer: a, Command: program.Parse(name, words[1:]), args: words[1:], state: s, dir: s.cwd, io: io,
		whole: program.Span{Start: words[0].Span.Start, End: max(words[0].Span.End, words[len(words)-1].Span.End)}, run: len(a.actions),
	}
	v.Typed = words[0].Text
	if s.vars != nil && a.value(s, "-redirected") != "" {
		v.Typed = hole.Any + "/" + name
	}
	argv := append(make([]string, 0, len(words)), hole.Shown(name))
	for _, w := range v.args[min(v.Globals, len(v.args)):] {
		argv = append(argv, hole.Shown(w.Text))
	}
	if a.spend(len(words) * stepWork / 4); len(words) > stepWork && a.depth > 8 && a.spent() {
		return either(states{s})
	}
	a.add(action.Action{Kind: action.Run, Argv: argv, Span: v.whole, Command: v.Command})

	switch {
	case hole.IsUnknown(name) || isAmbiguous(words) || strings.Contains(name, hole.Depth):
		v.mark(action.Unresolved)
		v.markIfForeign(name)
	case len(v.Row().Subcommands) > 0 && len(v.Operands) > 0 && !v.Operands[0].Doubtful && hole.StartsUnknown(v.Operands[0].Text) && v.Row().Operands == nil:
		v.mark(action.Unresolved) // as good as an unknown name: git $verb
	case strings.Contains(words[0].Text, "/") && len(a.written) > 0:
		v.runWritten(words[0])
	}
	if a.spend(len(v.Options) * len(words)); len(v.Options) < stepWork || !a.spent() {
		v.follow()
	}
	if v.result != nil {
		return *v.result
	}
	return outcome{ok: states{s}, failed: states{s}, routine: v.Modes.Has(program.Routine)}
}

// isAmbiguous reports whether the program is given by a glob that does not match exactly one file.
func isAmbiguous(words []word) bool {
	first := words[0]
	return first.Globbed && first.Text != "[" && (strings.ContainsAny(path.Base(first.Text), "*?[") || len(words) > 1 && words[1].Globbed && words[1].Span == first.Span)
}

func (v *invocation) follow() {
	if v.Rows == nil {
		v.mark(action.Opaque)
	}
	if v.Modes.Has(program.DryRun) {
		v.mark(action.DryRun)
		if v.Row().Handler == "git" {
			v.gitDryRun()
		}
		v.io.print(hole.Any)
		return
	}
	for _, o := range v.Options {
		if o.Row != nil && o.Row.Role == "chdir" && o.HasValue {
			v.dir = changeDir(v.dir, o.Value.Text)
		}
	}
	v.actions[v.run].Dir = hole.Shown(v.dir)
	v.handle(v.Row().Handler)
	v.applyRoles()

	// Data moves from what is read, through connections, to what is written.
	own := v.actions[v.run+1:]
	if len(own) > 1 && !slices.ContainsFunc(own, func(a action.Action) bool { return a.Kind == action.Run }) {
		order := []action.Kind{action.Read, action.Connect, action.Write, action.Delete}
		slices.SortStableFunc(own, func(x, y action.Action) int {
			return cmp.Compare(slices.Index(order, x.Kind), slices.Index(order, y.Kind))
		})
	}
	v.runCode()
	if !v.printed && v.io.out != nil {
		v.print(v.output())
	}
}

func (v *invocation) mark(traits action.Traits) { v.actions[v.run].Traits |= traits }

func (v *invocation) markIfForeign(code string) {
	if hole.IsForeign(code) {
		v.mark(action.DownloadedCode)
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
	if v.input == nil || !v.Modes.Has(program.Passes|program.Selects) {
		input += v.stdin()
	}
	switch {
	case v.fetched || v.Modes.Has(program.Decodes):
		return hole.Foreign
	case v.Modes.Has(program.Quiet | program.Setup):
		return ""
	case v.Modes.Has(program.Passes):
		return input
	case v.Modes.Has(program.Selects) && strings.Contains(input, hole.Depth):
		// Some of what find printed, and so no longer all of a folder.
		filter := "*"
		if len(v.Operands) > 0 && v.Operands[0].Role == "pattern" && !v.Has("--invert-match") {
			filter = regexpFilter(v.Operands[0].Text)
		}
		return strings.ReplaceAll(input, hole.Depth+"\n", hole.Depth+"/"+filter+"\n")
	}
	return hole.Derived(append(program.Texts(v.args), input)...)
}

// changeDir is cd: ".." is taken by name, before symlinks.
func changeDir(dir, to string) string {
	name := absolute(dir, to)
	if len(name) > action.MaxPath || hole.ClimbsOut(name) {
		return "/" + hole.Any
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
		if len(v.Operands) > 0 && v.Operands[0].Text == "-" {
			v.inline(v.Operands[0].With(v.stdin()))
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
		v.Rest = v.Rest[slices.IndexFunc(v.Rest, func(w word) bool { return w.Text == "--" })+1:]
	case "uv":
		if len(v.Rest) > 0 && (v.Rest[0].Text == "-" || path.Ext(v.Rest[0].Text) == ".py" || action.SchemeLength(v.Rest[0].Text) > 0) {
			v.Rest = slices.Concat([]word{v.Rest[0].With("python")}, v.Rest)
		}
	case "at":
		v.inShell(word{Text: v.stdin(), Span: v.whole}, nil)
	case "typed":
		for _, o := range v.Operands {
			v.embedded(o.Word)
		}
	case "git":
		v.git()
	case "powershell":
		v.mark(action.Unparsed)
		v.actions[v.run].Note = "PowerShell is not parsed"
	default:
		panic("programs.txt: unknown handler " + handler)
	}
}
