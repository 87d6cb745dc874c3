package outside

import (
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
	"picket/internal/core/action"
)

const (
	gitCredentials = "git's credentials"
	gitConfig      = "to change git's config"
)

func (c *Command) gitNeed(a *action.Action) Need {
	if len(a.Argv) < 2 {
		return Need{}
	}
	g := parseGit(a.Argv[1:])
	inProject := home.Project(a.Dir) == c.Profile.Project
	overNetwork := gitrepo.IsNetworkAddress(g.first())
	fetches := g.downloads() && !isFolder(g.first())
	queries := g.is("remote") && queriesRemote(g.first())
	switch {
	case g.is("push") && !isFolder(g.first()):
		if inProject || overNetwork {
			return Need{What: gitCredentials}
		}
	case fetches, queries:
		return Need{What: gitCredentials, Optional: !overNetwork || strings.HasPrefix(g.first(), "http")}
	case g.is("config"):
		isProtected := inProject || hasOption(g.args, "", "--global", "--system")
		if isProtected && g.configChange() != nil && !hasOption(g.args, "f", "--file") {
			return Need{What: gitConfig}
		}
	case inProject:
		return c.repositoryNeed(g)
	}
	return Need{}
}

// repositoryNeed is for what git does in the project's own repository.
func (c *Command) repositoryNeed(g gitCall) Need {
	editsRemotes := g.is("remote") && isOneOf(g.first(), "add", "remove", "rm", "rename", "set-url", "set-branches")
	addsSubmodules := g.is("submodule") && (isOneOf(g.first(), "add", "init", "sync") || hasWord(g.args, "--init"))
	removesWorktree := g.is("worktree") && isOneOf(g.first(), "remove", "move", "prune")
	editsBranch := g.is("branch") && hasOption(g.args, "mMcCudDt",
		"--move", "--copy", "--set-upstream-to", "--unset-upstream", "--delete", "--track")
	switch {
	case editsRemotes, addsSubmodules:
		return Need{What: gitConfig}
	case c.checksOutProtected(g):
		return Need{What: "to check out a change to a protected file"}
	case removesWorktree && c.hasLinkedWorktrees():
		return Need{What: "to remove a worktree's git settings"}
	case editsBranch, c.startsTracking(g):
		return Need{What: gitConfig, Optional: true}
	case c.signs(g):
		return Need{What: "the key that signs commits"}
	}
	return Need{}
}

// UsesRemote reports whether the command holds gh, or a verb of git that can
// reach a remote. Unlike [Command.Connects] it spares no dry run and no address,
// so without it a plain command of the two stays on this machine.
func (c *Command) UsesRemote() bool {
	return slices.ContainsFunc(c.Actions, func(a action.Action) bool {
		return a.Kind == action.Run && usesRemote(a.Argv)
	})
}

func usesRemote(argv []string) bool {
	if len(argv) < 2 || argv[0] != "git" {
		return wordAt(argv, 0) == "gh"
	}
	g := parseGit(argv[1:])
	if g.is("remote") {
		return hasOption(g.args, "f", "--fetch") || queriesRemote(g.address())
	}
	return g.is("push") || g.downloads()
}

// checksOutProtected looks ahead, since inside the sandbox git would stop half way.
func (c *Command) checksOutProtected(g gitCall) bool {
	base, checksOut := checkoutBase(g)
	if !checksOut || hasWord(g.args, "--") || !c.Profile.Writes(c.Profile.Project) {
		return false
	}
	repo := gitrepo.Find(c.Profile.Project)
	if repo == nil {
		return false
	}
	revisions := slices.Clone(g.operands)
	if hasWord(g.args, "-") {
		revisions = append(revisions, "@{-1}")
	}
	const maxRevisions = 8 // each takes a process
	for _, revision := range revisions[:min(len(revisions), maxRevisions)] {
		changed := c.git().Changed(repo, append(base, revision)...)
		if slices.ContainsFunc(changed, c.Profile.Protects) {
			return true
		}
	}
	return false
}

// checkoutBase returns what a revision is to be compared with, if the call checks one out.
func checkoutBase(g gitCall) (base []string, checksOut bool) {
	switch g.verb {
	case "checkout", "switch", "rebase":
		return []string{"HEAD"}, true
	case "reset":
		return []string{"HEAD"}, hasOption(g.args, "", "--hard", "--keep", "--merge")
	case "merge":
		return []string{"--merge-base", "HEAD"}, true
	case "cherry-pick", "revert":
		return nil, true // its parent
	}
	return nil, false
}

func (c *Command) hasLinkedWorktrees() bool {
	repo := gitrepo.Find(c.Profile.Project)
	return repo != nil && exists(filepath.Join(repo.Common, "worktrees"))
}

// startsTracking reports whether a branch is made from a remote's, which git notes in its config.
func (c *Command) startsTracking(g gitCall) bool {
	if !g.is("branch", "checkout", "switch") || g.operands == nil || hasWord(g.args, "--") {
		return false
	}
	repo := gitrepo.Find(c.Profile.Project)
	if repo == nil {
		return false
	}
	if g.is("branch") || hasOption(g.args, "bBcCt", "--create", "--track") {
		return matches(`^(?:origin|upstream)/`, g.operands[len(g.operands)-1])
	}
	if len(g.operands) > 1 {
		return false
	}
	git := c.git()
	return git.HasRef(repo, "refs/remotes/origin/"+g.first()) && !git.HasRef(repo, "refs/heads/"+g.first())
}

func (c *Command) signs(g gitCall) bool {
	if !g.is("commit", "tag", "merge", "rebase", "cherry-pick", "revert") {
		return false
	}
	makesNoTag := g.is("tag") && (len(g.args) == 0 || hasOption(g.args, "ld", "--list", "--delete", "--sort"))
	if makesNoTag || hasWord(g.args, "--no-gpg-sign", "--abort") {
		return false
	}
	signsTag := g.is("tag") && hasWord(g.args, "-s")
	if signsTag || anyMatches(`^(?:-[a-z]*S|--gpg-sign|--sign$)`, g.args) {
		return true
	}
	repo := gitrepo.Find(c.Profile.Project)
	if repo == nil {
		return false
	}
	settings, _ := c.git().Settings(repo) // the sandbox reports a config that does not load
	return settings.Signs
}
