package shell

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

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
	original := path.Base(cmp.Or(a.copies[file], file))
	if program.Lookup(original) != nil {
		return original
	}
	return name
}

// invoke records the run of a program and all that follows from its arguments.
func (a *analyzer) invoke(words []word, s *state, io streams) outcome {
	if len(words) == 0 || a.full() || a.atMaxDepth() {
		return either(states{s})
	}
	a.depth++
	defer func() { a.depth-- }()
	if len(words) > maxFields {
		a.limit(fmt.Sprintf("a program has more than the limit of %d arguments", maxFields))
		words = words[:maxFields]
	}
	v := a.newInvocation(words, s, io)
	a.spend(len(words) * stepWork / 4)
	isLongAndDeep := len(words) > stepWork && a.depth > 8
	if isLongAndDeep && a.spent() {
		return either(states{s})
	}
	v.run = len(a.actions)
	a.add(action.Action{Kind: action.Run, Argv: v.argv(), Span: v.whole, Command: v.Command})

	switch {
	case hole.IsUnknown(v.Name) || isAmbiguous(words) || strings.Contains(v.Name, hole.Depth):
		v.mark(action.Unresolved)
		v.markIfForeign(v.Name)
	case v.HasUnknownSubcommand():
		v.mark(action.Unresolved)
	case strings.Contains(words[0].Text, "/") && len(a.written) > 0:
		v.runWritten(words[0])
	}
	a.spend(len(v.Options) * len(words))
	if len(v.Options) < stepWork || !a.spent() {
		v.follow()
	}
	if v.result != nil {
		return *v.result
	}
	return outcome{ok: states{s}, failed: states{s}, routine: v.Modes.Has(program.Routine)}
}

func (a *analyzer) newInvocation(words []word, s *state, io streams) *invocation {
	first := words[0]
	last := words[len(words)-1]
	v := &invocation{
		analyzer: a,
		Command:  program.Parse(a.programIn(first, s), words[1:]),
		args:     words[1:],
		state:    s,
		dir:      s.cwd,
		io:       io,
		whole:    program.Span{Start: first.Span.Start, End: max(first.Span.End, last.Span.End)},
	}
	v.Typed = first.Text
	if s.vars != nil && a.value(s, varRedirected) != "" {
		v.Typed = hole.Any + "/" + v.Name
	}
	return v
}

// argv leaves out the options that come before a subcommand.
func (v *invocation) argv() []string {
	argv := make([]string, 0, 1+len(v.args))
	argv = append(argv, hole.Shown(v.Name))
	for _, w := range v.args[min(v.Globals, len(v.args)):] {
		argv = append(argv, hole.Shown(w.Text))
	}
	return argv
}

// isAmbiguous reports whether the program is given by a glob that does not match exactly one file.
func isAmbiguous(words []word) bool {
	first := words[0]
	if !first.Globbed || first.Text == "[" {
		return false
	}
	matchedNone := strings.ContainsAny(path.Base(first.Text), "*?[")
	matchedSeveral := len(words) > 1 && words[1].Globbed && words[1].Span == first.Span
	return matchedNone || matchedSeveral
}

// follow records what the program does with its arguments.
func (v *invocation) follow() {
	if v.isOpaque() {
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
		if o.Role() == program.RoleChdir {
			v.dir = changeDir(v.dir, o.Value.Text)
		}
	}
	v.actions[v.run].Dir = hole.Shown(v.dir)
	v.actions[v.run].InProject = !hole.In(v.dir) && v.InProject(v.Real(v.dir))
	v.handle(v.Row().Handler)
	v.applyRoles()
	sortByDataFlow(v.actions[v.run+1:])
	v.judgeVerbs()
	v.runCode()
	v.followSecret()
	if !v.printed && v.io.out != nil {
		v.print(v.output())
	}
}

// sortByDataFlow orders one program's actions: data moves from what is read,
// through connections, to what is written.
func sortByDataFlow(actions []action.Action) {
	isRun := func(a action.Action) bool { return a.Kind == action.Run }
	if len(actions) < 2 || slices.ContainsFunc(actions, isRun) {
		return
	}
	order := []action.Kind{action.Read, action.Connect, action.Write, action.Delete}
	slices.SortStableFunc(actions, func(x, y action.Action) int {
		return cmp.Compare(slices.Index(order, x.Kind), slices.Index(order, y.Kind))
	})
}

// word makes a word that no argument spells, and so points at the whole command.
func (v *invocation) word(text string) word { return word{Text: text, Span: v.whole} }

// operand returns the text of an operand, or "" if there are too few.
func (v *invocation) operand(i int) string {
	if i >= len(v.Operands) {
		return ""
	}
	return v.Operands[i].Text
}

// firstOperandIs reports whether there is an operand, and the first has the role.
func (v *invocation) firstOperandIs(role program.Role) bool {
	return len(v.Operands) > 0 && v.Operands[0].Role == role
}

// resolve returns the real path of a name in the program's folder.
func (v *invocation) resolve(name string) string { return v.Real(absolute(v.dir, name)) }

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
func (v *invocation) stdin() string { return v.charged(v.io.in) }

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
		if v.firstOperandIs(program.RolePattern) && !v.Has("--invert-match") {
			filter = regexpFilter(v.operand(0))
		}
		return strings.ReplaceAll(input, hole.Depth+"\n", hole.Depth+"/"+filter+"\n")
	}
	return hole.Derived(append(program.Texts(v.args), input)...)
}
