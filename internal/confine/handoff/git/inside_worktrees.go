package git

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"picket/internal/base/lazy"
	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/shim"
	"picket/internal/confine/plan"
)

// worktreeCall is a git worktree command, taken apart.
type worktreeCall struct {
	git      string
	global   []string // git's own options
	verb     string
	operands []string
	forces   int  // how often --force is given
	isPlain  bool // it has no other option that matters
}

// takesValue matches the options of git worktree add that take the next argument.
var takesValue = lazy.NewRegexp(`^(-[fdq]*[bB]|--reason)$`)

func parseWorktreeCall(s *shim.Shim) worktreeCall {
	at := slices.Index(s.Args, "worktree")
	w := worktreeCall{git: s.Real, global: s.Args[:at], isPlain: true}
	isValue := false
	for _, arg := range s.Args[at+1:] {
		switch {
		case isValue:
			isValue = false
		case takesValue.MatchString(arg):
			isValue = true
			w.isPlain = false
		case arg == "-f" || arg == "--force":
			w.forces++
		case arg == "-ff":
			w.forces += 2
		case arg == "--" || arg == "-v" || arg == "--verbose":
		case strings.HasPrefix(arg, "-"):
			w.isPlain = false
		case w.verb == "":
			w.verb = arg
		default:
			w.operands = append(w.operands, arg)
		}
	}
	return w
}

// handOffWorktrees has the supervisor remove what git would stop half way at. Git itself then does or refuses the rest.
func handOffWorktrees(s *shim.Shim) (reply handoff.Reply, isDone bool, err error) {
	w := parseWorktreeCall(s)
	if w.verb == "add" && len(w.operands) > 0 {
		return checkPlace(w.resolve(w.operands[0]))
	}
	removes := w.verb == "remove" && len(w.operands) == 1
	if !w.isPlain || !removes && w.verb != "prune" {
		return reply, false, nil
	}
	if removes {
		tree, mayGo := w.find(w.operands[0])
		if !mayGo {
			return reply, false, nil
		}
		if exists(tree, ".git") {
			return w.remove(tree)
		}
	}
	if !w.hasProtectedRecord() {
		return reply, false, nil
	}
	reply, err = send(nil, forPrune, w.verb)
	return reply, removes || reply.Status != 0, err
}

// checkPlace comes before git, which would fail only once it has made the branch, and so fail again at the next try.
func checkPlace(tree string) (reply handoff.Reply, isDone bool, err error) {
	around := tree
	for around != "/" && !exists(around, ".") {
		around = filepath.Dir(around)
	}
	if !isReadOnly(around) {
		return reply, false, nil
	}
	reply, err = send(nil, forNewTree, tree)
	return reply, reply.Status != 0, err
}

func (w worktreeCall) remove(tree string) (reply handoff.Reply, isDone bool, err error) {
	wouldRefuse := w.forces == 0 && !w.isClean(tree)
	isStuck := unix.Access(filepath.Dir(tree), unix.W_OK) != nil || w.hasProtectedRecord()
	if wouldRefuse || !isStuck {
		return reply, false, nil
	}
	reply, err = send(nil, forWorktree, tree)
	return reply, true, err
}

func (w worktreeCall) output(args ...string) (string, error) {
	out, err := exec.Command(w.git, slices.Concat(w.global, args)...).Output()
	return string(out), err
}

// hasProtectedRecord is false in a repository other than the project's.
func (w worktreeCall) hasProtectedRecord() bool {
	common, _ := w.output("rev-parse", "--path-format=absolute", "--git-common-dir")
	return slices.ContainsFunc(plan.Expand(strings.TrimSpace(common), "worktrees", "*", "commondir"), isReadOnly)
}

func isReadOnly(path string) bool { return errors.Is(unix.Access(path, unix.W_OK), unix.EROFS) }

// find takes the end of a linked worktree's path, if only one has it, or else its path, as git does.
func (w worktreeCall) find(name string) (tree string, mayGo bool) {
	list, _ := w.output("worktree", "list", "--porcelain")
	locked := map[string]bool{} // by the path of each linked one
	var byEnding []string
	for _, entry := range strings.Split(list, "\n\n")[1:] {
		first, _, _ := strings.Cut(entry, "\n")
		path := strings.TrimPrefix(first, "worktree ")
		locked[path] = strings.Contains(entry, "\nlocked")
		if strings.HasSuffix(path, "/"+name) {
			byEnding = append(byEnding, path)
		}
	}
	tree = w.resolve(name)
	if len(byEnding) == 1 {
		tree = byEnding[0]
	}
	isLocked, isLinked := locked[tree]
	return tree, isLinked && (!isLocked || w.forces > 1)
}

// resolve follows git's -C.
func (w worktreeCall) resolve(name string) string {
	path, _ := os.Getwd()
	for i, option := range append(slices.Clip(w.global), name) {
		isFolder := i == len(w.global) || i > 0 && w.global[i-1] == "-C"
		if isFolder && filepath.IsAbs(option) {
			path = option
		} else if isFolder {
			path += "/" + option
		}
	}
	route := plan.Route(path)
	return route[len(route)-1]
}

// isClean makes git's own checks: no changes, no untracked files and no submodules.
func (w worktreeCall) isClean(tree string) bool {
	changes, statusErr := w.output("-C", tree, "status", "--porcelain", "--ignore-submodules=none")
	modules, pathErr := w.output("-C", tree, "rev-parse", "--path-format=absolute", "--git-path", "modules")
	hasModules := exists(strings.TrimSpace(modules), ".")
	return errors.Join(statusErr, pathErr) == nil && changes == "" && !hasModules
}
