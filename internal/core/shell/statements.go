package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// streams is a statement's standard input and output.
type streams struct {
	in     string           // empty when nothing is fed in
	out    *strings.Builder // nil when nothing reads the output
	unsure bool             // the statement may not run, so what it prints cannot be relied on
}

func (io streams) print(text string) {
	if io.out == nil || text == "" {
		return
	}
	if io.unsure {
		text = hole.Derived(text)
	}
	io.out.WriteString(text)
}

func (io streams) maybe() streams {
	io.unsure = true
	return io
}

func (a *analyzer) list(stmts []*syntax.Stmt, in states, io streams) outcome {
	result := outcome{ok: in}
	for i, stmt := range stmts {
		next := result.ok
		for _, s := range result.failed {
			if i > 0 && !slices.Contains(next, s) && a.value(s, "-errexit") != "on" {
				next = a.union(next, states{s})
			}
		}
		if len(next) == 0 {
			a.unreached(stmts[i:], in)
			return outcome{}
		}
		in = next
		result = a.stmt(stmt, in, io)
		if and, ok := stmt.Cmd.(*syntax.BinaryCmd); stmt.Negated || ok && and.Op == syntax.AndStmt {
			if i < len(stmts)-1 {
				result = either(a.after(result)) // set -e lets these fail
			}
		}
	}
	return result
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
	if _, chain := stmt.Cmd.(*syntax.BinaryCmd); !chain { // a long chain is not deep nesting
		if !a.enter() {
			return either(in)
		}
		outer := a.span
		defer func() { a.span, a.depth = outer, a.depth-1 }()
		if stmt.Cmd != nil {
			a.span = a.spanOf(stmt.Cmd)
		}
	}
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

func (a *analyzer) define(decl *syntax.FuncDecl, s *state) {
	if old := a.functions[decl.Name.Value]; old != nil && old.body != decl.Body {
		// Which of the two a later call reaches may depend on a branch.
		a.callFunction(old, []string{hole.Any}, s, streams{})
	}
	put(&a.functions, decl.Name.Value, &function{body: decl.Body, state: s, span: a.span, nested: a.nested})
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
	for reach := in; ; clause = clause.Else {
		if clause == nil {
			return a.both(result, outcome{ok: reach})
		}
		test := a.branch(clause.Cond, reach, in, io.maybe())
		result = a.both(result, a.branch(clause.Then, test.ok, in, io.maybe()))
		reach = test.failed
	}
}

// rounds follows a loop whose count is unknown: once, and again if that changed anything.
func (a *analyzer) rounds(in states, round func(states) states) outcome {
	jumped := a.jumped
	a.jumped = nil
	end := a.union(in, round(in))
	if !slices.Equal(end, in) && !a.spent() {
		a.repeats = true
		end = a.union(end, round(end))
	}
	end = a.union(end, a.jumped)
	a.jumped = a.union(jumped, a.jumped) // a return also leaves the function
	return either(end)
}

func (a *analyzer) while(loop *syntax.WhileClause, in states, io streams) outcome {
	if name := lineVariable(loop); name != "" && io.in != "" && len(in) == 1 {
		lines := strings.FieldsFunc(a.copied(io.in), func(r rune) bool { return r == '\n' || r == 0 })
		a.list(loop.Cond, in, io)
		return a.iterate(name, lines, loop.Do, in[0], io)
	}
	return a.rounds(in, func(in states) states {
		test := a.after(a.list(loop.Cond, in, io.maybe()))
		return a.after(a.branch(loop.Do, test, in, io.maybe()))
	})
}

// lineVariable returns NAME for a loop of the form "while read NAME".
func lineVariable(loop *syntax.WhileClause) string {
	if loop.Until || len(loop.Cond) != 1 || len(loop.Cond[0].Redirs) > 0 {
		return ""
	}
	call, ok := loop.Cond[0].Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) < 2 || call.Args[0].Lit() != "read" {
		return ""
	}
	for _, arg := range call.Args[1 : len(call.Args)-1] {
		if text := arg.Lit(); syntax.ValidName(text) || text == "-a" {
			return ""
		}
	}
	return call.Args[len(call.Args)-1].Lit()
}

func (a *analyzer) forLoop(loop *syntax.ForClause, s *state, io streams) outcome {
	words, ok := loop.Loop.(*syntax.WordIter)
	if !ok {
		s = a.substitutions(loop.Loop, s)
		return a.rounds(states{s}, func(in states) states { return a.after(a.list(loop.Do, in, io.maybe())) })
	}
	e := expansion{analyzer: a, state: s, in: io.in}
	fields := e.fields(words.Items)
	for _, f := range fields {
		if f.EveryIn != "" {
			put(&a.every, f.Text, f.EveryIn)
			defer delete(a.every, f.Text)
		}
	}
	items := program.Texts(fields)
	if !words.InPos.IsValid() {
		items, _ = a.values(s, "@")
	}
	return a.iterate(words.Name.Value, items, loop.Do, e.state, io)
}

// iterate follows a loop body once for each item.
func (a *analyzer) iterate(name string, items []string, body []*syntax.Stmt, s *state, io streams) outcome {
	if len(items) == 0 {
		a.unreached(body, states{s.set(name, hole.Any)})
		return either(states{s})
	}
	if len(items) > stepWork && strings.Trim(strings.Join(items, ""), "0123456789") == "" {
		items = []string{hole.Name, hole.Name} // a count: one number is as good as another
	}
	a.repeats = a.repeats || len(items) > 1
	jumped := a.jumped
	a.jumped = nil
	in := states{s}
	for i, item := range items {
		if i > 0 && a.spent() {
			break
		}
		round := make(states, len(in))
		for j, s := range in {
			if s.vars != nil && s.vars.name == name { // keep the chain short
				s = &state{s.cwd, s.vars.older}
			}
			round[j] = s.set(name, item)
		}
		in = orElse(a.union(a.after(a.list(body, round, io)), a.jumped), in)
		if i < len(items)-1 {
			a.jumped = nil
		}
	}
	a.jumped = a.union(jumped, a.jumped)
	return either(in)
}

func (a *analyzer) cases(clause *syntax.CaseClause, in states, io streams) outcome {
	for _, s := range in {
		a.substitutions(clause.Word, s)
	}
	result, reach := outcome{ok: in}, in
	for _, item := range clause.Items {
		for _, pattern := range item.Patterns {
			a.substitutions(pattern, in[0])
		}
		arm := a.list(item.Stmts, reach, io.maybe())
		if result, reach = a.both(result, arm), in; item.Op != syntax.Break {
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
			if name, ok := n.X.(*syntax.Word); ok && n.Op == syntax.Assgn {
				e.state = e.state.set(name.Lit(), hole.Name)
			}
		}
		return true
	})
	return e.state
}
