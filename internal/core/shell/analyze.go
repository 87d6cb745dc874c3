// Package shell works out the actions of a call. Start with [Analyze].
//
// Most of it is an interpreter for bash that takes every branch, and records
// actions in place of performing them. What programs do with their arguments
// is in package program's table; handlers.go lists those that take code.
//
// The package runs nothing and decides nothing. It sees the machine only
// through the [action.Env] that it is given, its work is linear in the input,
// and what it cannot work out carries a trait that says so.
package shell

import (
	"path"

	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// Analyze returns the actions of a call in the order in which they happen.
// Listing is not reading, so a search for names has none. Objecting to a
// malformed call is left to the caller.
func Analyze(op call.Op, env action.Env) []action.Action {
	a := &analyzer{Resolver: &action.Resolver{Env: env}}
	switch op := op.(type) {
	case call.Shell:
		a.shellTool(op)
	case call.Read:
		a.toolFile(action.Read, op.Path, 0, "")
	case call.Write:
		a.toolFile(action.Write, op.Path, 0, "")
	case call.Edit:
		a.toolFile(action.Write, op.Path, 0, "")
	case call.Search:
		a.searchTool(op)
	case call.Patch:
		a.work = baseWork + workPerByte*len(op.Text)
		a.codexPatch(op.Text, op.Dir, program.Span{})
	case call.Fetch:
		for _, address := range op.URLs {
			a.connect(action.WebHost(address), action.Inbound|action.Web, program.Span{})
		}
	case call.Other:
		a.otherTool(op)
	default:
		a.giveUp(action.Unparsed, "the call was not decoded")
	}
	return a.actions
}

func (a *analyzer) shellTool(op call.Shell) {
	switch {
	case op.Language == call.PowerShell:
		a.span = program.Span{End: len(op.Command)}
		a.giveUp(action.Unparsed, "PowerShell is not parsed")
	case op.Interactive:
		a.bash(op.Command, streams{in: hole.Any})
	default:
		a.bash(op.Command, streams{})
	}
}

func (a *analyzer) searchTool(op call.Search) {
	if op.NamesOnly {
		return
	}
	for _, filter := range nameFilters(op.Globs) {
		a.toolFile(action.Read, op.Path, action.Recursive, filter)
	}
}

func (a *analyzer) otherTool(op call.Other) {
	for _, file := range op.Reads {
		a.toolFile(action.Read, file, 0, "")
	}
	for _, address := range op.Uploads {
		a.connect(action.WebHost(address), action.Upload|action.Web, program.Span{})
	}
	a.guessArguments(op.Guess, op.MayWrite)
	if op.Command != "" {
		a.bash(op.Command, streams{})
	}
}

// toolFile records an action for each spelling of a file tool's path. The real
// target is found as the kernel would, so ".." is taken after a symlink.
func (a *analyzer) toolFile(kind action.Kind, spellings call.Path, traits action.Traits, filter string) {
	for _, name := range spellings {
		target := &action.Target{Named: path.Clean(name), Real: a.Real(name), Filter: filter}
		a.addTarget(kind, target, traits, program.Span{})
	}
}
