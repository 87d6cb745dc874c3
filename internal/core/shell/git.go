package shell

import (
	"path"
	"slices"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// git adds what the table cannot say: which repository is meant, what a refspec
// or a pathspec amounts to, and which settings change what runs.
func (v *invocation) git() {
	for _, setting := range append(v.ValuesOf("-c"), v.ValuesOf("--config-env")...) {
		v.gitSetting(setting)
	}
	v.gitEnvironment()
	if len(v.Subcommands) == 0 {
		return
	}
	changesRepository := v.gitSubcommand(v.Subcommands[0])
	if changesRepository && v.inScratchRepository() {
		v.mark(action.Temp)
	}
	discards := v.actions[v.run].Traits.Has(action.WholeTree)
	if discards && v.remote {
		v.touchRemote(action.Delete, v.dir, v.word("."), access{traits: action.Recursive})
	}
	if isOneOf(v.Subcommands[0], "checkout", "switch") {
		v.gitSwitch()
	}
}

// gitSubcommand reports whether it matters to a rule where the repository lies.
func (v *invocation) gitSubcommand(verb string) bool {
	switch verb {
	case "push":
		v.gitRefspecs()
		v.gitDestinations()
		hasAddress := v.gitRemote(0, action.Upload)
		return !hasAddress
	case "remote":
		if v.operand(0) == "add" && v.Has("--force", "--fetch") {
			v.gitRemote(2, 0)
		}
		return true
	case "clean", "checkout", "restore", "rm":
		v.gitPaths()
		return true
	case "filter-repo", "filter-branch", "reflog":
		return true
	case "config":
		v.gitConfig()
		return true
	case "reset", "switch", "stash", "read-tree", "checkout-index", "submodule":
		if v.discardsWork() {
			v.mark(action.WholeTree)
		}
		return true
	case "fetch", "pull", "ls-remote":
		v.gitRemote(0, 0)
	case "worktree":
		v.gitWorktree()
	case "clone":
		v.gitClone()
	case "diff", "show", "log", "blame", "cat-file", "grep":
		if verb == "diff" && v.takesOnly("--name-only", "-z", "HEAD") && v.Has("--name-only") {
			v.print(hole.ChangedFiles + "\n")
		}
		v.gitReads()
	case "rev-parse":
		v.gitLocation()
	case "ls-files":
		v.gitListFiles()
	default:
		return v.actions[v.run].Traits.Has(action.HooksPath)
	}
	return false
}

// gitRefspecs turns +REF and :REF into the options that they amount to.
func (v *invocation) gitRefspecs() {
	for _, o := range v.Operands {
		ref, forces := strings.CutPrefix(o.Text, "+")
		if forces {
			v.Imply("--force")
		}
		if len(ref) > 1 && ref[0] == ':' {
			v.Imply("--delete")
		}
	}
}

func (v *invocation) gitClone() {
	v.gitRemote(0, 0)
	switch len(v.Operands) {
	case 0:
	case 1:
		folder := strings.TrimSuffix(path.Base(afterLast(v.operand(0), ':')), ".git")
		v.write(v.Operands[0].With(folder), access{})
	default:
		v.write(v.Operands[len(v.Operands)-1].Word, access{})
	}
}

func (v *invocation) discardsWork() bool {
	verb := strings.Join(v.Subcommands, " ")
	switch {
	case v.Subcommands[0] == "submodule":
		return v.Has("--force") && (v.Has("--all") || v.operand(0) == ".")
	case v.Has("--hard"), verb == "stash clear":
		return true
	case v.Has("--reset") && v.Has("-u"): // read-tree
		return true
	}
	return v.Has("--force") && (verb == "switch" || v.Has("--all"))
}

func (v *invocation) gitListFiles() {
	switch {
	case v.takesOnly("-z"):
		v.print(foundIn(".", "") + "\n")
	case v.takesOnly("-z", "-m", "--modified"):
		v.print(hole.ChangedFiles + "\n")
	}
}

// takesOnly reports whether the subcommand has no arguments but the given ones.
func (v *invocation) takesOnly(allowed ...string) bool {
	return !slices.ContainsFunc(v.args[v.Globals+1:], func(w word) bool { return !slices.Contains(allowed, w.Text) })
}

// gitLocation prints the folders that rev-parse is asked for, which are known inside the project.
func (v *invocation) gitLocation() {
	if !v.Within(v.Real(v.dir), v.Real(v.Project)) {
		return
	}
	name, asksForPath := v.ValueOf("--git-path")
	if asksForPath || v.Has("--git-dir") {
		v.print(path.Join(v.Project, ".git", name.Text) + "\n")
	} else if v.Has("--show-toplevel") {
		v.print(v.Project + "\n")
	}
}

// inScratchRepository reports whether every folder and file that git is pointed at is a temporary one.
func (v *invocation) inScratchRepository() bool {
	if v.Has("--global", "--system") {
		return false
	}
	names := []string{".", v.value(v.state, "GIT_DIR"), v.value(v.state, "GIT_WORK_TREE")}
	for _, option := range [...]string{"--git-dir", "--work-tree", "--file"} {
		names = append(names, program.Texts(v.ValuesOf(option))...)
	}
	for _, name := range names {
		if hole.IsUnknown(absolute(v.dir, name)) || v.Zone(v.resolve(name)) != action.Temp {
			return false
		}
	}
	return true
}

// gitRemote records the connection, and reports whether the command gave an address for it.
func (v *invocation) gitRemote(operand int, traits action.Traits) bool {
	remote := v.operand(operand)
	host, isAddress := remoteHost(remote)
	switch {
	case isAddress:
		v.connect(host, traits, v.Operands[operand].Span)
	case !hasAnyPrefix(remote, "/", ".", "file:"):
		v.connect("", traits|action.Implied, v.whole)
	}
	return isAddress
}

// gitDryRun adds what even a dry run does: it asks the remote.
func (v *invocation) gitDryRun() {
	if len(v.Subcommands) > 0 && slices.Contains([]string{"push", "fetch", "pull"}, v.Subcommands[0]) {
		v.gitRemote(0, 0)
	}
}
