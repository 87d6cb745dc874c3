package outside

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/action"
	"picket/internal/core/scan"
)

// checker goes over a command's syntax. Actions alone will not do: they leave
// out what is harmless to a rule, such as a variable that is set for git.
type checker struct {
	*Command
	listed    func(*action.Action) bool
	runs      map[int][]*action.Action // by where they start
	dirs      []string                 // in which a program runs
	variables map[string]string        // those that the command sets: unknownName or unknownText

	usesGit       bool
	readsWorkTree bool // git takes in its files
}

// maxPlainActions bounds the looks at the disk.
const maxPlainActions = 200

// Plain reports whether the command runs nothing but the programs that listed
// accepts, cd and text filters, and names no path that the profile keeps from it.
func (c *Command) Plain(listed func(*action.Action) bool) bool {
	r := &checker{
		Command:   c,
		listed:    listed,
		runs:      map[int][]*action.Action{},
		dirs:      []string{c.Env.Cwd},
		variables: map[string]string{},
	}
	if len(c.Actions) > maxPlainActions || !r.actionsArePlain() {
		return false
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(c.Text), "")
	if err != nil {
		return false
	}
	if !every(file, r.noteVariables) || !every(file, r.isPlain) {
		return false
	}
	return !r.usesGit || !r.mayBeTampered()
}

func every(root syntax.Node, holds func(syntax.Node) bool) bool {
	all := true
	syntax.Walk(root, func(node syntax.Node) bool {
		all = all && (node == nil || holds(node))
		return all
	})
	return all
}

func (r *checker) actionsArePlain() bool {
	const neverPlain = action.Unparsed | action.OverLimit | action.Oversize | action.DownloadedCode | action.HooksPath
	for i := range r.Actions {
		a := &r.Actions[i]
		switch {
		case a.Traits.Has(action.Remote), a.Kind == action.Connect:
			continue
		case a.Traits&neverPlain != 0:
			return false
		case a.Kind == action.Run:
			r.noteRun(a)
		case !r.pathIsPlain(a):
			return false
		}
	}
	return !slices.ContainsFunc(r.dirs, r.mayFindOtherRepository)
}

func (r *checker) noteRun(a *action.Action) {
	r.runs[a.Span.Start] = append(r.runs[a.Span.Start], a)
	if a.Dir != "" && !slices.Contains(r.dirs, a.Dir) {
		r.dirs = append(r.dirs, a.Dir)
	}
}

func (r *checker) pathIsPlain(a *action.Action) bool {
	switch {
	case a.Traits.Has(action.Guessed):
		return true
	case !a.Specific():
		return false
	case a.Kind == action.Read:
		return !a.Traits.Has(action.Recursive) && !r.isHidden(a.Path)
	}
	return r.mayWrite(a.Path)
}

func (r *checker) isPlain(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.File, *syntax.Comment, *syntax.BinaryCmd, *syntax.Subshell, *syntax.Block, *syntax.IfClause,
		*syntax.WordIter, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted, *syntax.Assign:
		return true
	case *syntax.ForClause:
		return !n.Select
	case *syntax.Stmt:
		return !n.Background && !n.Coprocess
	case *syntax.CmdSubst:
		return !n.Backquotes && !n.TempFile && !n.ReplyVar
	case *syntax.ParamExp:
		return isBare(n) && !r.isSecret(n.Param.Value)
	case *syntax.Redirect:
		return r.redirectIsPlain(n)
	case *syntax.CallExpr:
		return len(n.Args) == 0 || r.callIsPlain(n)
	}
	return false
}

func (r *checker) isSecret(name string) bool {
	value, set := r.Env.Vars[name]
	if !set {
		return false
	}
	mayBeHidden := r.Profile.HideEnv != nil && !isOneOf(name, "HOME", "PWD")
	return mayBeHidden || scan.IsSecretVariable(name, value)
}

func (r *checker) redirectIsPlain(n *syntax.Redirect) bool {
	if n.N != nil && strings.HasPrefix(n.N.Value, "{") { // which sets a variable
		return false
	}
	if n.Op == syntax.Hdoc || n.Op == syntax.DashHdoc || n.Op == syntax.WordHdoc {
		return true
	}
	target := r.value(n.Word)
	connects := strings.HasPrefix(target, "/dev/tcp") || strings.HasPrefix(target, "/dev/udp")
	return isKnown(target) && !connects && !r.namesHidden(target)
}

func (r *checker) callIsPlain(call *syntax.CallExpr) bool {
	name := call.Args[0].Lit()
	if name == "" || strings.Contains(name, "/") || r.isShadowed(name) {
		return false
	}
	for _, assign := range call.Assigns {
		if !r.isHarmlessSetting(assign) {
			return false
		}
	}
	if name == "echo" {
		return true
	}
	args := r.values(call.Args[1:])
	for _, arg := range args {
		if strings.Contains(arg, unknownText) || r.namesHidden(arg) {
			return false
		}
	}
	if !r.runsOnlyListed(call) {
		return isFilter(name, args)
	}
	switch name {
	case "git":
		r.usesGit = true
		return allKnown(args) && r.gitIsPlain(args)
	case "gh":
		r.usesGit = true
		return ghIsPlain(args)
	}
	return allKnown(args)
}

func (r *checker) runsOnlyListed(call *syntax.CallExpr) bool {
	program := call.Args[0]
	runsListed := false
	for _, a := range r.runs[int(program.Pos().Offset())] {
		isPagerOrEditor := len(a.Argv) == 1 && a.Argv[0] != program.Lit() && isFilter(a.Argv[0], nil)
		if isPagerOrEditor { // that a setting names
			continue
		}
		if !r.listed(a) {
			return false
		}
		runsListed = true
	}
	return runsListed
}

func (r *checker) isHarmlessSetting(a *syntax.Assign) bool {
	const settings = `^(?:(?:GIT_|GH_)?PAGER=(?:cat)?` +
		`|GIT_EDITOR=(?:true|:)` +
		`|(?:NO_COLOR|GIT_TERMINAL_PROMPT|GH_REPO|GIT_(?:AUTHOR|COMMITTER)_[A-Z]+)=.*)$`
	return !a.Append && matches(settings, a.Name.Value+"="+r.value(a.Value))
}
