package shell

import (
	"slices"
	"sort"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/action"
	"picket/internal/core/program"
)

// Exposure says where the text of the files that a command reads ends up. What it
// does not list may be cut up, re-encoded, copied or sent.
type Exposure struct {
	// Shown holds the reads, by index, that go only to the result, as whole lines or as names.
	Shown map[int]bool
	// Loaded holds those that only become variables, which the command does not visibly print or send.
	Loaded map[int]bool
	// Plain says that it only shows, lists or removes files, or writes its own words to them.
	Plain bool
	// Single says that it is one pipeline that shows files, after at most a cd.
	Single bool
}

// Expose takes a bash command and the actions that [Analyze] found in it.
func Expose(command string, actions []action.Action) Exposure {
	if len(command) > maxCommand || slices.ContainsFunc(actions, isUnfollowed) {
		return Exposure{}
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return Exposure{}
	}
	e := exposer{Exposure: Exposure{Shown: map[int]bool{}, Loaded: map[int]bool{}, Plain: true}, actions: actions}
	for i := range actions {
		e.byStart = append(e.byStart, i)
	}
	slices.SortStableFunc(e.byStart, func(a, b int) int { return actions[a].Span.Start - actions[b].Span.Start })
	if definesFunction(file) || slices.ContainsFunc(actions, redefinesShell) {
		e.Plain = false
	} else {
		e.statements(file.Stmts)
		e.Single = len(file.Stmts) == 1 && e.isSingle(file.Stmts[0])
	}
	if !e.printsVariables(file) {
		e.findLoads(file)
	}
	return e.Exposure
}

type exposer struct {
	Exposure
	actions []action.Action
	byStart []int // their indexes
}

func isUnfollowed(a action.Action) bool { return a.Traits&(action.Unparsed|action.OverLimit) != 0 }

// redefinesShell is true of what can change a later program, or where its output goes.
func redefinesShell(a action.Action) bool {
	return isRunOf(a, "exec", "eval", "alias", "hash", "enable", "source", ".")
}

func isRunOf(a action.Action, names ...string) bool {
	return len(a.Argv) > 0 && slices.Contains(names, a.Argv[0])
}

func definesFunction(file *syntax.File) bool { return holds[*syntax.FuncDecl](file) }

func nestsCommand(node syntax.Node) bool {
	return holds[*syntax.CmdSubst](node) || holds[*syntax.ProcSubst](node)
}

func holds[N syntax.Node](root syntax.Node) bool {
	for node := range syntax.Preorder(root) {
		if _, ok := node.(N); ok {
			return true
		}
	}
	return false
}

// within returns the indexes of the actions that a part of the command causes.
func (e *exposer) within(node syntax.Node) []int {
	from := func(pos syntax.Pos) int {
		return sort.Search(len(e.byStart), func(i int) bool {
			return e.actions[e.byStart[i]].Span.Start >= int(pos.Offset())
		})
	}
	start := from(node.Pos())
	return e.byStart[start:max(start, from(node.End()))]
}

// statements takes those whose output is the result.
func (e *exposer) statements(stmts []*syntax.Stmt) {
	for _, stmt := range stmts {
		if stages, ok := stagesOf(stmt); ok {
			e.pipeline(stmt, stages)
			continue
		}
		chain, isChain := stmt.Cmd.(*syntax.BinaryCmd)
		pipes := isChain && isPipe(chain)
		if stmt.Background || !onlyDiscards(stmt) || pipes {
			e.Plain = false
			continue
		}
		e.compound(stmt.Cmd)
	}
}

func (e *exposer) compound(cmd syntax.Command) {
	switch cmd := cmd.(type) {
	case *syntax.BinaryCmd:
		e.statements([]*syntax.Stmt{cmd.X, cmd.Y})
	case *syntax.Block:
		e.statements(cmd.Stmts)
	case *syntax.Subshell:
		e.statements(cmd.Stmts)
	case *syntax.IfClause:
		for ; cmd != nil; cmd = cmd.Else {
			e.statements(cmd.Cond)
			e.statements(cmd.Then)
		}
	case *syntax.ForClause:
		e.Plain = false // it assigns a variable, which could be PATH
		e.statements(cmd.Do)
	default:
		e.Plain = false
	}
}

func isPipe(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }

// stagesOf takes apart a pipeline of simple commands that have no assignments, and no commands in their words.
func stagesOf(stmt *syntax.Stmt) (stages []*syntax.Stmt, ok bool) {
	if stmt.Background || stmt.Coprocess {
		return nil, false
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		return []*syntax.Stmt{stmt}, !nestsCommand(stmt) && len(cmd.Assigns) == 0
	case *syntax.BinaryCmd:
		if !isPipe(cmd) || len(stmt.Redirs) > 0 {
			return nil, false
		}
		before, isSimple := stagesOf(cmd.X)
		after, ok := stagesOf(cmd.Y)
		return append(before, after...), isSimple && ok
	}
	return nil, false
}

// onlyDiscards reports whether the statement's redirections send its output nowhere new.
func onlyDiscards(stmt *syntax.Stmt) bool {
	return !slices.ContainsFunc(stmt.Redirs, func(r *syntax.Redirect) bool {
		ofErrors := r.N != nil && r.N.Value == "2"
		joinsErrors := ofErrors && r.Op == syntax.DplOut && r.Word.Lit() == "1"
		feedsSimpleCommand := r.Op == syntax.RdrIn && r.N == nil && isSimple(stmt)
		return !joinsErrors && !feedsSimpleCommand && r.Word.Lit() != "/dev/null"
	})
}

func isSimple(stmt *syntax.Stmt) bool {
	_, ok := stmt.Cmd.(*syntax.CallExpr)
	return ok
}

func (e *exposer) pipeline(stmt *syntax.Stmt, stages []*syntax.Stmt) {
	caused := e.within(stmt)
	var runs []*program.Command
	reads := false
	for _, i := range caused {
		reads = reads || e.actions[i].Kind == action.Read
		if e.actions[i].Kind == action.Run {
			runs = append(runs, e.actions[i].Command)
		}
	}
	redirects := slices.ContainsFunc(stages, func(stage *syntax.Stmt) bool { return !onlyDiscards(stage) })
	if !redirects && onlyView(runs) {
		for _, i := range caused {
			// A file that only a search finds is known by nothing but the name before its lines.
			target := e.actions[i].Target
			isAnonymous := target != nil && target.Filter != "" && !keepsFileNames(runs)
			e.Shown[i] = e.actions[i].Kind == action.Read && !isAnonymous
		}
		e.Plain = e.Plain && !slices.ContainsFunc(runs, isGit) // its settings can name other programs
		return
	}
	isOwnWords := len(stages) == 1 && !reads && !slices.ContainsFunc(stmt.Redirs, writesInPlace)
	e.Plain = e.Plain && isOwnWords && onlyHandle(runs)
}

// writesInPlace is true of <>, which can turn the start of a line into something else.
func writesInPlace(r *syntax.Redirect) bool { return r.Op == syntax.RdrInOut }

func (e *exposer) isSingle(stmt *syntax.Stmt) bool {
	if chain, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && chain.Op == syntax.AndStmt {
		first := e.within(chain.X)
		return len(first) == 1 && isRunOf(e.actions[first[0]], "cd") && e.isSingle(chain.Y)
	}
	_, isPipeline := stagesOf(stmt)
	return isPipeline && !stmt.Negated
}
