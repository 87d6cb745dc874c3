package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/hole"
)

func (a *analyzer) list(stmts []*syntax.Stmt, in states, io streams) outcome {
	result := outcome{ok: in}
	for i, stmt := range stmts {
		next := a.survivors(result)
		if len(next) == 0 {
			a.unreached(stmts[i:], in)
			return outcome{}
		}
		in = next
		result = a.stmt(stmt, in, io)
		if i < len(stmts)-1 && escapesErrexit(stmt) {
			result = either(a.after(result))
		}
	}
	return result
}

// survivors returns the states in which the next statement runs: under set -e, a failure ends the shell.
func (a *analyzer) survivors(result outcome) states {
	next := result.ok
	for _, s := range result.failed {
		if !slices.Contains(next, s) && a.value(s, varErrexit) != "on" {
			next = a.union(next, states{s})
		}
	}
	return next
}

// escapesErrexit reports whether set -e lets the statement fail.
func escapesErrexit(stmt *syntax.Stmt) bool {
	chain, ok := stmt.Cmd.(*syntax.BinaryCmd)
	return stmt.Negated || ok && chain.Op == syntax.AndStmt
}

// unreached records the actions of code that seems never to run: "seems" is
// not good enough to let it pass.
func (a *analyzer) unreached(stmts []*syntax.Stmt, in states) {
	jumped := a.jumped
	for _, stmt := range stmts {
		in = orElse(a.after(a.stmt(stmt, in, streams{})), in)
	}
	a.jumped = jumped
}

// branch follows statements from the states that reach them.
func (a *analyzer) branch(stmts []*syntax.Stmt, reach, before states, io streams) outcome {
	if len(reach) == 0 {
		a.unreached(stmts, before)
		return outcome{}
	}
	return a.list(stmts, reach, io)
}

func (a *analyzer) stmt(stmt *syntax.Stmt, in states, io streams) outcome {
	if stmt == nil || a.full() {
		return either(in)
	}
	a.spend(stepWork)
	if _, ok := stmt.Cmd.(*syntax.BinaryCmd); ok { // a long chain is not deep nesting
		return a.stmtBody(stmt, in, io)
	}
	if a.atMaxDepth() {
		return either(in)
	}
	a.depth++
	outer := a.span
	if stmt.Cmd != nil {
		a.span = a.spanOf(stmt.Cmd)
	}
	result := a.stmtBody(stmt, in, io)
	a.span = outer
	a.depth--
	return result
}

func (a *analyzer) stmtBody(stmt *syntax.Stmt, in states, io streams) outcome {
	var result outcome
	if len(stmt.Redirs) == 0 {
		result = a.command(stmt.Cmd, in, io)
	} else {
		result = a.each(in, io, func(s *state, io streams) outcome { return a.redirected(stmt, s, io) })
	}
	switch {
	case stmt.Background:
		return outcome{ok: in}
	case stmt.Negated:
		return outcome{ok: result.failed, failed: result.ok}
	}
	return result
}

// each follows something that depends on the state once for every state.
func (a *analyzer) each(in states, io streams, follow func(*state, streams) outcome) outcome {
	if len(in) == 1 {
		return follow(in[0], io)
	}
	a.repeats = true
	var result outcome
	for i, s := range in {
		if i == 0 || !a.spent() {
			next := follow(s, io.maybe())
			result = a.both(result, next)
			result.routine = next.routine
		}
	}
	return result
}

func (a *analyzer) command(cmd syntax.Command, in states, io streams) outcome {
	switch cmd := cmd.(type) {
	case nil:
		io.print(io.in) // $(<file)
	case *syntax.CallExpr:
		return a.each(in, io, func(s *state, io streams) outcome { return a.simple(cmd, s, io) })
	case *syntax.DeclClause:
		return a.each(in, io, func(s *state, _ streams) outcome { return outcome{ok: states{a.declare(cmd, s)}} })
	case *syntax.BinaryCmd:
		return a.binary(cmd, in, io)
	case *syntax.Block:
		return a.list(cmd.Stmts, in, io)
	case *syntax.Subshell:
		a.subshell(cmd.Stmts, in, io)
	case *syntax.IfClause:
		return a.conditional(cmd, in, io)
	case *syntax.WhileClause:
		return a.while(cmd, in, io)
	case *syntax.ForClause:
		return a.each(in, io, func(s *state, io streams) outcome { return a.forLoop(cmd, s, io) })
	case *syntax.CaseClause:
		return a.cases(cmd, in, io)
	case *syntax.FuncDecl:
		if cmd.Name != nil {
			a.define(cmd, in[0])
		}
	case *syntax.TimeClause:
		return a.stmt(cmd.Stmt, in, io)
	case *syntax.CoprocClause:
		a.stmt(cmd.Stmt, in, streams{in: hole.Any})
	default:
		for _, s := range in {
			a.substitutions(cmd, s)
		}
	}
	return either(in)
}

func (a *analyzer) subshell(stmts []*syntax.Stmt, in states, io streams) {
	a.shell(in, func(in states) outcome { return a.list(stmts, in, io) })
}

func (a *analyzer) binary(cmd *syntax.BinaryCmd, in states, io streams) outcome {
	right := []*syntax.Stmt{cmd.Y}
	switch cmd.Op {
	case syntax.AndStmt:
		x := a.stmt(cmd.X, in, io).inChain()
		return a.both(outcome{failed: x.failed}, a.branch(right, x.ok, in, io).inChain())
	case syntax.OrStmt:
		x := a.stmt(cmd.X, in, io)
		return a.both(outcome{ok: x.ok}, a.branch(right, x.failed, in, io.maybe()))
	}
	var pipe strings.Builder
	a.subshell([]*syntax.Stmt{cmd.X}, in, streams{in: io.in, out: &pipe})
	io.in = pipe.String()
	a.subshell(right, in, io)
	return either(in)
}

func (a *analyzer) conditional(clause *syntax.IfClause, in states, io streams) outcome {
	var result outcome
	reach := in
	for ; clause != nil; clause = clause.Else {
		test := a.branch(clause.Cond, reach, in, io.maybe())
		result = a.both(result, a.branch(clause.Then, test.ok, in, io.maybe()))
		reach = test.failed
	}
	return a.both(result, outcome{ok: reach})
}

func (a *analyzer) cases(clause *syntax.CaseClause, in states, io streams) outcome {
	for _, s := range in {
		a.substitutions(clause.Word, s)
	}
	result := outcome{ok: in}
	reach := in
	for _, item := range clause.Items {
		for _, pattern := range item.Patterns {
			a.substitutions(pattern, in[0])
		}
		arm := a.list(item.Stmts, reach, io.maybe())
		result = a.both(result, arm)
		reach = in
		if item.Op != syntax.Break { // it falls through
			reach = a.union(in, a.after(arm))
		}
	}
	return result
}

// substitutions follows the commands inside a test or an arithmetic expression,
// and returns the state with the variables that it assigns.
func (a *analyzer) substitutions(node syntax.Node, s *state) *state {
	e := expansion{analyzer: a, state: s}
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Word:
			e.text(n)
			return false
		case *syntax.BinaryArithm:
			name, isName := n.X.(*syntax.Word)
			if isName && n.Op == syntax.Assgn {
				e.state = e.state.set(name.Lit(), hole.Name)
			}
		}
		return true
	})
	return e.state
}
