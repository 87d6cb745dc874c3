package outside

import (
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
)

// unsafeGitOptions name a program, a file or a repository. What --continue and
// --skip go on with is a file that a confined command can write.
var unsafeGitOptions = []string{
	"--upload-pack", "--receive-pack", "--exec", "--output", "--no-index", "--continue", "--skip", "--repo",
}

func (r *checker) gitIsPlain(args []string) bool {
	args = afterPlainGitOptions(args)
	if len(args) == 0 {
		return false
	}
	g := parseGit(args)
	if hasOption(g.args, "", unsafeGitOptions...) || r.checksOutProtected(g) {
		return false
	}
	if g.is("add", "stash", "diff", "commit", "merge", "cherry-pick", "revert") {
		r.readsWorkTree = true
	}
	switch g.verb {
	case "status", "log", "show", "branch", "tag", "checkout", "switch", "restore", "reset", "rm",
		"rev-parse", "rev-list", "ls-files", "ls-tree", "describe", "shortlog", "merge-base", "show-ref",
		"for-each-ref", "commit", "merge", "cherry-pick", "revert":
		return true
	case "add":
		return !hasOption(g.args, "f", "--force")
	case "stash":
		return !hasOption(g.args, "a", "--all")
	case "diff":
		return r.diffStaysInTree(g)
	case "rebase":
		return !hasOption(g.args, "xi", "--interactive", "--edit-todo")
	case "push", "fetch", "pull":
		return r.remotesArePlain(g.operands)
	case "ls-remote":
		return r.remotesArePlain(g.operands) && !hasOption(g.args, "u")
	case "clone":
		return cloneIsPlain(g)
	case "remote":
		return r.remoteVerbIsPlain(g)
	case "config":
		return configIsPlain(g)
	}
	return false
}

// afterPlainGitOptions passes over the options before the verb. It returns nil if one is not plain.
func afterPlainGitOptions(args []string) []string {
	for len(args) > 1 && strings.HasPrefix(args[0], "-") {
		key, value, _ := strings.Cut(args[1], "=")
		switch {
		case args[0] == "--no-pager":
			args = args[1:]
		case args[0] == "-C", args[0] == "-c" && gitrepo.Inert(key, value):
			args = args[2:]
		default:
			return nil
		}
	}
	return args
}

// diffStaysInTree is needed since git compares any two folders if one lies outside the work tree.
func (r *checker) diffStaysInTree(g gitCall) bool {
	paths := slices.Clone(r.dirs)
	for _, name := range g.operands {
		paths = append(paths, r.resolve(name)...)
	}
	isElsewhere := func(path string) bool { return !home.Within(path, r.Profile.Project) }
	return gitrepo.Find(r.Profile.Project) != nil && !slices.ContainsFunc(paths, isElsewhere)
}

func cloneIsPlain(g gitCall) bool {
	if hasOption(g.args, "uc", "--config", "--template", "--separate-git-dir", "--reference", "--bundle-uri") {
		return false
	}
	return gitrepo.IsNetworkAddress(g.address()) && !clonesIntoDotFolder(g.args)
}

func (r *checker) remoteVerbIsPlain(g gitCall) bool {
	if len(g.operands) == 0 {
		return true
	}
	if !isOneOf(g.first(), "add", "set-url") && r.remotesArePlain(g.operands[1:]) {
		return true
	}
	namesAddress := len(g.operands) == 3 && gitrepo.IsNetworkAddress(g.operands[2])
	return namesAddress && onlyOptions(g.args, `^(?:-f|--push|--add)$`)
}

func configIsPlain(g gitCall) bool {
	if !onlyOptions(g.args, `^(?:-l|--(?:list|local|get.*|show-origin|unset|add))$`) {
		return false
	}
	change := g.configChange()
	if change == nil {
		return true
	}
	return len(change) > 1 && gitrepo.Inert(change[0], change[1])
}

// remotesArePlain refuses a remote that git could take for a folder, whose hooks
// it would run. Any operand may be the remote, as the one before may be an option's value.
func (r *checker) remotesArePlain(operands []string) bool {
	return !r.mayBeFolder("origin") && !slices.ContainsFunc(operands, r.mayBeFolder)
}

func (r *checker) mayBeFolder(remote string) bool {
	if gitrepo.IsNetworkAddress(remote) {
		return false
	}
	usesOtherTransport := strings.Contains(remote, "::") || strings.Contains(remote, "://")
	if usesOtherTransport || isFolder(remote) || strings.HasPrefix(remote, "~") {
		return true
	}
	project := r.Profile.Project
	if r.resolve(remote+".git") != nil || exists(filepath.Join(project, remote+".git")) {
		return true
	}
	for _, path := range slices.Concat(r.resolve(remote), r.resolve(filepath.Join(project, remote))) {
		if exists(path+"/HEAD") || exists(path+"/.git") || gitrepo.IsPointer(path) {
			return true
		}
	}
	repo := gitrepo.Find(project)
	if repo == nil {
		return false
	}
	// Git still reads remotes from these two folders.
	return exists(filepath.Join(repo.Common, "remotes", remote)) ||
		exists(filepath.Join(repo.Common, "branches", remote))
}
