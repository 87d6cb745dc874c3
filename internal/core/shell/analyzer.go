package shell

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// analyzer follows one call. It is an interpreter that takes every branch and
// records actions in place of performing them.
type analyzer struct {
	*action.Resolver
	actions []action.Action

	span   program.Span // of the statement in hand
	nested bool         // in code from a string, whose positions are not the command's
	remote bool         // in a command for another machine
	depth  int
	work   int // left to spend
	limits map[string]bool

	functions map[string]*function
	aliases   map[string]string
	traps     []trap
	jumped    states                      // left a loop or a function early
	written   map[string]*strings.Builder // the text of the files that the command writes
	copies    map[string]string           // the file that each copy was made from
	every     map[string]string           // for the items of a loop over FOLDER/*, the folder
	made      map[string]bool             // the paths that it creates
	repeats   bool                        // some statement was followed more than once
}

type function struct {
	body   *syntax.Stmt
	state  *state // where it was declared
	span   program.Span
	nested bool
	called bool
	active int
}

type trap struct {
	code  word
	state *state
}

func (a *analyzer) bash(command string, io streams) {
	a.span = program.Span{Start: 0, End: len(command)}
	if len(command) > maxCommand {
		a.giveUp(action.Oversize, "the command is longer than the limit of 1 MiB")
		return
	}
	a.work = baseWork + workPerByte*len(command)
	a.shell(states{{cwd: a.Cwd}}, func(in states) outcome {
		return a.source(command, in, io)
	})
	if len(a.functions) > 0 {
		// A function that nothing here calls may be called by a child or a later command.
		for _, name := range slices.Sorted(maps.Keys(a.functions)) {
			if f := a.functions[name]; !f.called {
				a.callFunction(f, []string{hole.Any}, f.state, streams{})
			}
		}
	}
	a.Links = nil
	if a.repeats {
		a.dropRepeats()
	}
}

// source parses and follows shell code.
func (a *analyzer) source(code string, in states, io streams) outcome {
	var stmts []*syntax.Stmt
	var failure error
	for stmt, err := range syntax.NewParser().StmtsSeq(strings.NewReader(code)) {
		if failure = err; err != nil {
			break
		}
		stmts = append(stmts, stmt)
	}
	// The shell runs the lines before a mistake.
	result := a.list(stmts, in, io)
	if failure != nil {
		whole := a.span
		note := "the command does not parse"
		if parse := (syntax.ParseError{}); errors.As(failure, &parse) {
			note += ": " + hole.Shown(parse.Text)
			if !a.nested {
				a.span.Start = min(int(parse.Pos.Offset()), whole.End)
			}
		}
		if strings.Contains(note, "nesting is deeper") { // the parser's own, far higher limit
			a.tooDeep()
		} else {
			a.giveUp(action.Unparsed, note)
		}
		a.span = whole
	}
	return result
}

// code follows shell code that the command holds as text.
func (a *analyzer) code(w word, s *state, io streams) outcome {
	if a.spend(stepWork + 8*len(w.Text)); a.spent() || !a.enter() {
		return either(states{s})
	}
	span, nested := a.span, a.nested
	a.span, a.nested = w.Span, true
	result := a.source(w.Text, states{s}, io)
	a.span, a.nested = span, nested
	a.depth--
	return result
}

// shell follows body in a shell of its own, and then the traps that it set.
func (a *analyzer) shell(in states, body func(states) outcome) {
	traps, jumped := a.traps, a.jumped
	a.traps = nil
	end := a.after(body(in))
	for i := 0; i < len(a.traps); i++ { // a trap can set another
		t := a.traps[i]
		for _, s := range orElse(end, states{t.state}) {
			a.code(t.code, s, streams{})
		}
	}
	a.traps, a.jumped = traps, jumped
}

func orElse(s, fallback states) states {
	if len(s) == 0 {
		return fallback
	}
	return s
}

func (a *analyzer) callFunction(f *function, args []string, s *state, io streams) outcome {
	if f.called && a.spent() {
		return either(states{s})
	}
	if f.active > 2 {
		a.limit("a function calls itself")
		return either(states{s})
	}
	a.repeats = a.repeats || f.called
	f.called = true
	f.active++
	span, nested, jumped := a.span, a.nested, a.jumped
	a.span, a.nested, a.jumped = f.span, f.nested, nil
	end := a.after(a.stmt(f.body, states{s.set("@", args...).set("-locals", "@", "-locals")}, io))
	var restored states
	for _, e := range a.union(end, a.jumped) {
		locals, _ := a.values(e, "-locals")
		restored = append(restored, a.restore(e, s, locals))
	}
	a.span, a.nested, a.jumped = span, nested, jumped
	f.active--
	return either(restored)
}

func (a *analyzer) spanOf(n syntax.Node) program.Span {
	if a.nested {
		return a.span
	}
	start := int(n.Pos().Offset())
	return program.Span{Start: start, End: max(start, int(n.End().Offset()))}
}

func (a *analyzer) add(act action.Action) {
	a.spend(stepWork)
	if a.remote {
		act.Traits |= action.Remote
	}
	a.actions = append(a.actions, act)
}

// giveUp records that something runs which cannot be analysed.
func (a *analyzer) giveUp(why action.Traits, note string) {
	a.add(action.Action{Kind: action.Run, Traits: why, Note: note, Span: a.span, Command: &program.Command{}})
}

// limit records, once, that a bound was met.
func (a *analyzer) limit(note string) {
	if !a.limits[note] {
		put(&a.limits, note, true)
		a.giveUp(action.OverLimit, note)
	}
}

func (a *analyzer) spend(work int) { a.work -= work }

// spent reports whether the work is used up. From then on nothing is repeated
// or expanded, but the rest of the command is still read once, so that a
// blow-up cannot hide what follows it.
func (a *analyzer) spent() bool {
	spent := a.work < 0 || len(a.actions) > maxActions/2
	if spent {
		a.limit("the command expands to more than can be analysed")
	}
	return spent
}

// full reports whether the analysis must end here.
func (a *analyzer) full() bool {
	return (len(a.actions) > maxActions || a.work < -2*baseWork) && a.spent()
}

// copied charges for one more use of a text, and withholds a long one once the work is spent.
func (a *analyzer) copied(text string) string {
	if a.spend(len(text)); len(text) > stepWork && a.spent() {
		return hole.Any
	}
	return text
}

// enter goes one level deeper if the limit allows. The caller then lowers depth.
func (a *analyzer) enter() bool {
	const unnested = 2 // a plain command is a statement, and a program in it
	if a.depth >= maxDepth+unnested {
		a.tooDeep()
		return false
	}
	a.depth++
	return true
}

func (a *analyzer) tooDeep() {
	a.limit(fmt.Sprintf("the command is nested deeper than the limit of %d", maxDepth))
}

// dropRepeats keeps the first of equal actions, which loops and branches record many times.
func (a *analyzer) dropRepeats() {
	type key struct {
		kind   action.Kind
		text   string
		traits action.Traits
		span   program.Span
	}
	seen := map[key]bool{}
	a.actions = slices.DeleteFunc(a.actions, func(x action.Action) bool {
		k := key{x.Kind, strings.Join(x.Argv, "\x00") + x.Path + x.Host + x.Note, x.Traits, x.Span}
		repeated := seen[k]
		seen[k] = true
		return repeated
	})
}
