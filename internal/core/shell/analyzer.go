package shell

import (
	"errors"
	"fmt"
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

	position
	machine
	depth  int
	work   int             // left to spend
	limits map[string]bool // the notes of the bounds that were met

	functions map[string]*function
	aliases   map[string]string
	traps     []trap
	jumped    states                      // left a loop or a function early
	written   map[string]*strings.Builder // the text of the files that the command writes
	copies    map[string]string           // the file that each copy was made from
	every     map[string]string           // for the items of a loop over FOLDER/*, the folder
	made      map[string]bool             // the paths that it creates
	repeats   bool                        // some statement was followed more than once

	secretSources []int // the runs, by index, that give a secret manager's value
	mayPush       bool  // the command may hold a git push, so its branches are worth following
}

// position is the part of the command that is being followed.
type position struct {
	span   program.Span // of the statement in hand
	nested bool         // in code from a string, whose offsets are not the command's
}

type trap struct {
	code  word
	state *state
}

// bash follows a whole command.
func (a *analyzer) bash(command string, io streams) {
	a.span = program.Span{End: len(command)}
	if len(command) > maxCommand {
		a.giveUp(action.Oversize, "the command is longer than the limit of 1 MiB")
		return
	}
	a.work = baseWork + workPerByte*len(command)
	a.mayPush = strings.Contains(command, "push")
	a.shell(states{{cwd: a.Cwd}}, func(in states) outcome { return a.source(command, in, io) })
	a.callUnusedFunctions()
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
		if err != nil {
			failure = err
			break
		}
		stmts = append(stmts, stmt)
	}
	// The shell runs the lines before a mistake.
	result := a.list(stmts, in, io)
	if failure != nil {
		a.parseFailure(failure)
	}
	return result
}

func (a *analyzer) parseFailure(failure error) {
	whole := a.span
	note := "the command does not parse"
	if mistake, ok := errors.AsType[syntax.ParseError](failure); ok {
		note += ": " + hole.Shown(mistake.Text)
		if !a.nested {
			a.span.Start = min(int(mistake.Pos.Offset()), whole.End)
		}
	}
	if strings.Contains(note, "nesting is deeper") { // the parser's own, far higher limit
		a.tooDeep()
	} else {
		a.giveUp(action.Unparsed, note)
	}
	a.span = whole
}

// code follows shell code that the command holds as text.
func (a *analyzer) code(w word, s *state, io streams) outcome {
	a.spend(stepWork + 8*len(w.Text))
	if a.spent() || a.atMaxDepth() {
		return either(states{s})
	}
	a.depth++
	outer := a.position
	a.position = position{span: w.Span, nested: true}
	result := a.source(w.Text, states{s}, io)
	a.position = outer
	a.depth--
	return result
}

// shell follows body in a shell of its own, and then the traps that it set.
func (a *analyzer) shell(in states, body func(states) outcome) {
	outerTraps := a.traps
	outerJumped := a.jumped
	a.traps = nil
	end := a.after(body(in))
	for i := 0; i < len(a.traps); i++ { // a trap can set another
		t := a.traps[i]
		for _, s := range orElse(end, states{t.state}) {
			a.code(t.code, s, streams{})
		}
	}
	a.traps = outerTraps
	a.jumped = outerJumped
}

func (a *analyzer) spanOf(n syntax.Node) program.Span {
	if a.nested {
		return a.span
	}
	start := int(n.Pos().Offset())
	return program.Span{Start: start, End: max(start, int(n.End().Offset()))}
}

func (a *analyzer) add(found action.Action) {
	a.spend(stepWork)
	if a.remote {
		found.Traits |= action.Remote
	}
	a.actions = append(a.actions, found)
}

// put stores into a map that most calls never need.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// giveUp records that something runs which cannot be analysed.
func (a *analyzer) giveUp(why action.Traits, note string) {
	a.add(action.Action{Kind: action.Run, Traits: why, Note: note, Span: a.span, Command: &program.Command{}})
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
		if x.Command != nil && x.Command.Spellings != nil {
			k.text += fmt.Sprint(x.Command.Spellings)
		}
		repeated := seen[k]
		seen[k] = true
		return repeated
	})
}
