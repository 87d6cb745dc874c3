package outside

import (
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
	"picket/internal/core/action"
)

func (c *Command) gitNeed(a *action.Action) Need {
	if len(a.Argv) < 2 {
		return Need{}
	}
	verb, args := a.Argv[1], a.Argv[2:]
	operands := operandsOf(args)
	first := append(operands, "")[0]
	credentials, config := Need{What: "git's credentials"}, Need{What: "to change git's config"}
	inProject := home.Project(a.Dir) == c.Profile.Project
	switch {
	case verb == "push" && !isFolder(first) && (inProject || gitrepo.IsNetworkAddress(first)):
		return credentials
	case slices.Contains([]string{"fetch", "pull", "clone", "ls-remote"}, verb) && !isFolder(first),
		verb == "remote" && asksRemote(first):
		credentials.Optional = !gitrepo.IsNetworkAddress(first) || strings.HasPrefix(first, "http")
		return credentials
	case verb == "config" && configChange(args) != nil && (inProject || hasOption(args, "", "--global", "--system")) && !hasOption(args, "f", "--file"):
		return config
	case !inProject:
	case verb == "remote" && slices.Contains([]string{"add", "remove", "rm", "rename", "set-url", "set-branches"}, first),
		verb == "submodule" && (first == "add" || first == "init" || first == "sync" || slices.Contains(args, "--init")):
		return config
	case c.checksOutProtected(verb, args):
		return Need{What: "to check out a change to a protected file"}
	case verb == "worktree" && slices.Contains([]string{"remove", "move", "prune"}, first) && c.hasLinkedWorktrees():
		return Need{What: "to remove a worktree's git settings"}
	case verb == "branch" && hasOption(args, "mMcCudDt", "--move", "--copy", "--set-upstream-to", "--unset-upstream", "--delete", "--track"),
		slices.Contains([]string{"branch", "checkout", "switch"}, verb) && c.startsTracking(verb, args):
		config.Optional = true
		return config
	case slices.Contains([]string{"commit", "tag", "merge", "rebase", "cherry-pick", "revert"}, verb) && c.signs(verb, args):
		return Need{What: "the key that signs commits"}
	}
	return Need{}
}

// UsesRemote reports whether the command holds gh, or a verb of git that can
// reach a remote. Unlike [Command.Connects] it spares no dry run and no address,
// so without it a plain command of the two stays on this machine.
func (c *Command) UsesRemote() bool {
	return slices.ContainsFunc(c.Actions, func(a action.Action) bool {
		if a.Kind != action.Run || len(a.Argv) < 2 || a.Argv[0] != "git" {
			return a.Kind == action.Run && len(a.Argv) > 0 && a.Argv[0] == "gh"
		}
		verb, args := a.Argv[1], a.Argv[2:]
		return slices.Contains([]string{"push", "fetch", "pull", "clone", "ls-remote"}, verb) ||
			verb == "remote" && (hasOption(args, "f", "--fetch") || asksRemote(firstOperand(args)))
	})
}

// asksRemote takes a subcommand of git remote.
func asksRemote(subcommand string) bool {
	return slices.Contains([]string{"show", "update", "prune", "set-head"}, subcommand)
}

func isFolder(remote string) bool { return matches(`^(?:[/.]|file:)`, remote) }

// checksOutProtected looks ahead, since inside the sandbox git would stop half way.
func (c *Command) checksOutProtected(verb string, args []string) bool {
	var from []string
	switch {
	case slices.Contains(args, "--") || !c.Profile.Writes(c.Profile.Project):
		return false
	case verb == "checkout", verb == "switch", verb == "rebase", verb == "reset" && hasOption(args, "", "--hard", "--keep", "--merge"):
		from = []string{"HEAD"}
	case verb == "merge":
		from = []string{"--merge-base", "HEAD"}
	case verb != "cherry-pick" && verb != "revert":
		return false
	}
	repo, revisions := gitrepo.Find(c.Profile.Project), operandsOf(args)
	if slices.Contains(args, "-") {
		revisions = append(revisions, "@{-1}")
	}
	protected := c.Profile.Protects
	const maxRevisions = 8 // each takes a process
	return repo != nil && slices.ContainsFunc(revisions[:min(len(revisions), maxRevisions)], func(revision string) bool {
		return slices.ContainsFunc(c.git().Changed(repo, append(from, revision)...), protected)
	})
}

func (c *Command) hasLinkedWorktrees() bool {
	repo := gitrepo.Find(c.Profile.Project)
	return repo != nil && exists(filepath.Join(repo.Common, "worktrees"))
}

// startsTracking reports whether a branch is made from a remote's, which git notes in its config.
func (c *Command) startsTracking(verb string, args []string) bool {
	repo, operands := gitrepo.Find(c.Profile.Project), operandsOf(args)
	if repo == nil || operands == nil || slices.Contains(args, "--") {
		return false
	}
	if verb == "branch" || hasOption(args, "bBcCt", "--create", "--track") {
		return matches(`^(?:origin|upstream)/`, operands[len(operands)-1])
	}
	return len(operands) == 1 && c.git().HasRef(repo, "refs/remotes/origin/"+operands[0]) && !c.git().HasRef(repo, "refs/heads/"+operands[0])
}

func (c *Command) signs(verb string, args []string) bool {
	if slices.Contains(args, "--no-gpg-sign") || slices.Contains(args, "--abort") || verb == "tag" && (len(args) == 0 || hasOption(args, "ld", "--list", "--delete", "--sort")) {
		return false
	}
	if slices.ContainsFunc(args, func(arg string) bool {
		return matches(`^(?:-[a-z]*S|--gpg-sign|--sign$)`, arg) || verb == "tag" && arg == "-s"
	}) {
		return true
	}
	repo := gitrepo.Find(c.Profile.Project)
	if repo == nil {
		return false
	}
	settings, _ := c.git().Settings(repo) // the sandbox reports a config that does not load
	return settings.Signs
}

// configChange returns the key and value that git config is to set or remove, or nil if it only reads.
func configChange(args []string) []string {
	operands := operandsOf(args)
	switch {
	case len(operands) > 0 && (operands[0] == "set" || operands[0] == "unset"):
		return append(operands[1:], "")
	case len(operands) > 0 && (operands[0] == "get" || operands[0] == "list"), slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--get") }):
		return nil
	case len(operands) > 1, hasOption(args, "e", "--unset-all", "--remove-section", "--edit"):
		return append(operands, "")
	}
	return nil
}

func (r *reader) gitIsPlain(args []string) bool {
	for len(args) > 1 && strings.HasPrefix(args[0], "-") {
		key, value, _ := strings.Cut(args[1], "=")
		switch {
		case args[0] == "--no-pager":
			args = args[1:]
		case args[0] == "-C", args[0] == "-c" && gitrepo.Inert(key, value):
			args = args[2:]
		default:
			return false
		}
	}
	if len(args) == 0 {
		return false
	}
	verb, args := args[0], args[1:]
	operands := operandsOf(args)
	// What --continue and --skip go on with is a file that a confined command can write.
	if hasOption(args, "", "--upload-pack", "--receive-pack", "--exec", "--output", "--no-index", "--continue", "--skip", "--repo") || r.checksOutProtected(verb, args) {
		return false
	}
	switch verb {
	case "status", "log", "show", "branch", "tag", "checkout", "switch", "restore", "reset", "rm", "rev-parse", "rev-list", "ls-files", "ls-tree",
		"describe", "shortlog", "merge-base", "show-ref", "for-each-ref":
		return true
	case "commit", "merge", "cherry-pick", "revert":
		r.stages = true
		return true
	case "add", "stash":
		r.stages = true
		return !hasOption(args, map[string]string{"add": "f", "stash": "a"}[verb], map[string]string{"add": "--force", "stash": "--all"}[verb])
	case "diff": // which compares any two folders if one lies outside the work tree
		r.stages = true
		inTree := func(path string) bool { return home.Within(path, r.Profile.Project) }
		elsewhere := func(path string) bool { return !inTree(path) }
		return gitrepo.Find(r.Profile.Project) != nil && !slices.ContainsFunc(r.dirs, elsewhere) &&
			!slices.ContainsFunc(operands, func(name string) bool { return slices.ContainsFunc(r.resolve(name), elsewhere) })
	case "rebase":
		return !hasOption(args, "xi", "--interactive", "--edit-todo")
	case "push", "fetch", "pull", "ls-remote":
		return r.remoteIsPlain(args) && (verb != "ls-remote" || !hasOption(args, "u"))
	case "clone":
		return !hasOption(args, "uc", "--config", "--template", "--separate-git-dir", "--reference", "--bundle-uri") && clonesInTheOpen(args) &&
			gitrepo.IsNetworkAddress(firstOperand(args))
	case "remote":
		return len(operands) == 0 || operands[0] != "add" && operands[0] != "set-url" && r.remoteIsPlain(operands[1:]) ||
			len(operands) == 3 && gitrepo.IsNetworkAddress(operands[2]) && onlyOptions(args, `^(?:-f|--push|--add)$`)
	case "config":
		change := configChange(args)
		return onlyOptions(args, `^(?:-l|--(?:list|local|get.*|show-origin|unset|add))$`) && (change == nil || len(change) > 1 && gitrepo.Inert(change[0], change[1]))
	}
	return false
}

// firstOperand passes over the values of the usual options of clone, fetch and push.
func firstOperand(args []string) string {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case matches(`^(?:--depth|--branch|-b|--filter|-o|--push-option)$`, arg):
			i++
		case !strings.HasPrefix(arg, "-"):
			return arg
		}
	}
	return ""
}

// remoteIsPlain refuses a remote that git could take for a folder, whose hooks
// it would run. Any operand may be the remote, as the one before may be an option's value.
func (r *reader) remoteIsPlain(args []string) bool {
	repo := gitrepo.Find(r.Profile.Project)
	return !slices.ContainsFunc(append(operandsOf(args), "origin"), func(name string) bool {
		if gitrepo.IsNetworkAddress(name) {
			return false
		}
		if isFolder(name) || strings.HasPrefix(name, "~") || strings.Contains(name, "::") || strings.Contains(name, "://") {
			return true
		}
		folders := slices.Concat(r.resolve(name), r.resolve(filepath.Join(r.Profile.Project, name)))
		return r.resolve(name+".git") != nil || exists(filepath.Join(r.Profile.Project, name+".git")) ||
			slices.ContainsFunc(folders, func(path string) bool { return exists(path+"/HEAD") || exists(path+"/.git") || gitrepo.IsPointer(path) }) ||
			repo != nil && (exists(filepath.Join(repo.Common, "remotes", name)) || exists(filepath.Join(repo.Common, "branches", name)))
	})
}

// clonesInTheOpen refuses a clone into a dot folder, where agents look for settings.
func clonesInTheOpen(args []string) bool {
	return !slices.ContainsFunc(operandsOf(args), func(name string) bool { return matches(`(?:^|[/:])\.[^./]`, name) || filepath.Base(name) == "." })
}
