package outside

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
	"picket/internal/core/action"
	"picket/internal/core/scan"
)

// reader goes over a command's syntax. Actions alone will not do: they leave
// out what is harmless to a rule, such as a variable that is set for git.
type reader struct {
	*Command
	listed    func(*action.Action) bool
	runs      map[int][]*action.Action // by where they start
	dirs      []string                 // in which a program runs
	variables map[string]string        // those that the command sets: aName or anything
	stages    bool                     // git takes in files of the work tree
	usesGit   bool
}

// maxPlainActions bounds the looks at the disk.
const maxPlainActions = 200

// Plain reports whether the command runs nothing but the programs that listed
// accepts, cd and text filters, and names no path that the profile keeps from it.
func (c *Command) Plain(listed func(*action.Action) bool) bool {
	r := &reader{Command: c, listed: listed, runs: map[int][]*action.Action{}, dirs: []string{c.Env.Cwd}, variables: map[string]string{}}
	if len(c.Actions) > maxPlainActions || !r.actionsArePlain() {
		return false
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(c.Text), "")
	if err != nil || !every(file, r.noteVariables) || !every(file, r.isPlain) {
		return false
	}
	return !r.usesGit || r.nothingIsPrepared()
}

func every(root syntax.Node, holds func(syntax.Node) bool) bool {
	all := true
	syntax.Walk(root, func(node syntax.Node) bool {
		all = all && (node == nil || holds(node))
		return all
	})
	return all
}

func (r *reader) actionsArePlain() bool {
	for i := range r.Actions {
		a := &r.Actions[i]
		switch {
		case a.Traits.Has(action.Remote), a.Kind == action.Connect:
		case a.Traits&(action.Unparsed|action.OverLimit|action.Oversize|action.DownloadedCode|action.HooksPath) != 0:
			return false
		case a.Kind == action.Run:
			r.runs[a.Span.Start] = append(r.runs[a.Span.Start], a)
			if a.Dir != "" && !slices.Contains(r.dirs, a.Dir) {
				r.dirs = append(r.dirs, a.Dir)
			}
		case a.Traits.Has(action.Guessed):
		case !a.Specific(), a.Kind == action.Read && (a.Traits.Has(action.Recursive) || r.isHidden(a.Path)), a.Kind != action.Read && !r.mayWrite(a.Path):
			return false
		}
	}
	return !slices.ContainsFunc(r.dirs, func(dir string) bool { return !r.isOwnFolder(dir) })
}

// isOwnFolder reports whether git, started in a folder, finds the project's
// repository or none. Any other's config may be a confined command's work.
func (r *reader) isOwnFolder(dir string) bool {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil || !r.Profile.Writes(dir) && !home.Within(dir, r.Profile.Project) {
		return false
	}
	// Git looks further up if a command has damaged the project's own.
	for ; dir != "/"; dir = filepath.Dir(dir) {
		isBare := exists(dir+"/HEAD") && (exists(dir+"/objects") || exists(dir+"/commondir"))
		isOther := dir != r.Profile.Project && hasRepository(dir) && (home.Within(dir, r.Profile.Project) || r.Profile.Writes(dir))
		if isBare || isOther {
			return false
		}
	}
	return true
}

func hasRepository(dir string) bool {
	return exists(dir+"/.git/HEAD") || gitrepo.IsPointer(dir+"/.git")
}

func (r *reader) isPlain(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.File, *syntax.Comment, *syntax.BinaryCmd, *syntax.Subshell, *syntax.Block, *syntax.IfClause, *syntax.WordIter,
		*syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted, *syntax.Assign:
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

func (r *reader) isSecret(name string) bool {
	value, set := r.Env.Vars[name]
	return set && (scan.IsSecretVariable(name, value) || r.Profile.HideEnv != nil && name != "HOME" && name != "PWD")
}

func (r *reader) redirectIsPlain(n *syntax.Redirect) bool {
	if n.N != nil && strings.HasPrefix(n.N.Value, "{") { // which sets a variable
		return false
	}
	if n.Op == syntax.Hdoc || n.Op == syntax.DashHdoc || n.Op == syntax.WordHdoc {
		return true
	}
	target := r.value(n.Word)
	return isKnown(target) && !r.namesHidden(target) && !strings.HasPrefix(target, "/dev/tcp") && !strings.HasPrefix(target, "/dev/udp")
}

func (r *reader) callIsPlain(call *syntax.CallExpr) bool {
	name, args := call.Args[0].Lit(), r.values(call.Args[1:])
	if _, shadowed := r.Profile.Program(name, r.Env.Vars["PATH"]); shadowed || name == "" || strings.Contains(name, "/") {
		return false
	}
	if slices.ContainsFunc(call.Assigns, func(a *syntax.Assign) bool { return !r.isHarmlessSetting(a) }) {
		return false
	}
	if name == "echo" {
		return true
	}
	if slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, anything) || r.namesHidden(arg) }) {
		return false
	}
	runs := slices.DeleteFunc(slices.Clone(r.runs[int(call.Args[0].Pos().Offset())]), func(a *action.Action) bool {
		return len(a.Argv) == 1 && a.Argv[0] != name && isFilter(a.Argv[0], nil) // the pager or editor that a setting names
	})
	if len(runs) == 0 || slices.ContainsFunc(runs, func(a *action.Action) bool { return !r.listed(a) }) {
		return isFilter(name, args)
	}
	r.usesGit = r.usesGit || name == "git" || name == "gh"
	switch name {
	case "git":
		return allKnown(args) && r.gitIsPlain(args)
	case "gh":
		return ghIsPlain(args)
	}
	return allKnown(args)
}

func (r *reader) isHarmlessSetting(a *syntax.Assign) bool {
	const settings = `^(?:(?:GIT_|GH_)?PAGER=(?:cat)?|GIT_EDITOR=(?:true|:)|(?:NO_COLOR|GIT_TERMINAL_PROMPT|GH_REPO|GIT_(?:AUTHOR|COMMITTER)_[A-Z]+)=.*)$`
	return !a.Append && matches(settings, a.Name.Value+"="+r.value(a.Value))
}

// namesHidden tries each way in which a word can hold a path: by itself, after
// an option's letters, after = or @, and before gh's #label.
func (r *reader) namesHidden(word string) bool {
	word = strings.ReplaceAll(word, aName, "")
	candidates := []string{word, word[strings.IndexByte(word, '=')+1:], word[strings.IndexByte(word, '@')+1:], strings.Split(word, "#")[0]}
	for i := 2; strings.HasPrefix(word, "-") && word[1:] != "" && word[1] != '-' && i < min(len(word), 32); i++ {
		candidates = append(candidates, word[i:])
	}
	return slices.ContainsFunc(candidates, func(name string) bool {
		return name != "" && name != "/dev/stdin" && slices.ContainsFunc(r.resolve(name), r.isHidden)
	})
}

func (r *reader) isHidden(path string) bool {
	return home.Within(path, "/proc") || hides(r.Profile.LimitOn(path)) && exists(path)
}

// resolve returns the real paths that a name has in any of the command's folders.
func (r *reader) resolve(name string) (paths []string) {
	for _, dir := range r.dirs {
		path := name
		if !filepath.IsAbs(name) {
			path = dir + "/" + name
		}
		if _, err := os.Stat(path); err != nil {
			continue
		}
		if target, err := filepath.EvalSymlinks(path); err == nil {
			paths = append(paths, target)
		}
	}
	return paths
}

var patterns sync.Map

// matches compiles a pattern at its first use, since nothing may run at start.
func matches(pattern, text string) bool {
	compiled, ok := patterns.Load(pattern)
	if !ok {
		compiled, _ = patterns.LoadOrStore(pattern, regexp.MustCompile(pattern))
	}
	return compiled.(*regexp.Regexp).MatchString(text)
}
