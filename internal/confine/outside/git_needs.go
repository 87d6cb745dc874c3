package outside

import (
	"os"
	"path/filepath"
	"slices"

	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
	"picket/internal/core/action"
)

func (c *Command) gitNeed(a *action.Action) string {
	if home.Project(a.Dir) != c.Profile.Project {
		return ""
	}
	g := parseGit(a.Argv[1:])
	removesUnaided := c.NoHandOffs && hasWord(g.args, "remove", "prune")
	movesWorktree := g.verb == "worktree" && (hasWord(g.args, "move") || removesUnaided)
	switch {
	case c.NoHandOffs && g.verb == "push":
		return "git's credentials"
	case c.checksOutProtected(g):
		return "to check out a change to a protected file"
	case movesWorktree && c.hasLinkedWorktrees():
		return "to move or remove a worktree's git settings"
	case g.verb == "mv" && c.movesSubmodule(a.Dir, g.operands):
		return "to change a submodule's git settings"
	}
	return ""
}

// movesSubmodule looks ahead, since git would fail only once it has moved the folder.
func (c *Command) movesSubmodule(dir string, operands []string) bool {
	if len(operands) < 2 || !c.Profile.Writes(c.Profile.Project) {
		return false
	}
	return slices.ContainsFunc(operands[:len(operands)-1], func(source string) bool {
		if !filepath.IsAbs(source) {
			source = filepath.Join(dir, source)
		}
		info, err := os.Lstat(filepath.Join(source, ".git"))
		return err == nil && info.Mode().IsRegular()
	})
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
		if slices.ContainsFunc(changed, c.cannotCheckOut) {
			return true
		}
	}
	return false
}

// cannotCheckOut spares the hooks of which a command gets a copy, since those are asked about when it ends.
func (c *Command) cannotCheckOut(path string) bool {
	isCopied := slices.ContainsFunc(gitrepo.TrackedHookFolders, func(name string) bool {
		folder := filepath.Join(c.Profile.Project, name)
		return home.Within(path, folder) && exists(folder)
	})
	return c.Profile.Protects(path) && (c.NoHandOffs || !isCopied)
}

// checkoutBase returns what a revision is to be compared with, if the call checks one out.
func checkoutBase(g gitCall) (base []string, checksOut bool) {
	switch g.verb {
	case "checkout", "switch", "rebase":
		return []string{"HEAD"}, true
	case "reset":
		return []string{"HEAD"}, hasWord(g.args, "--hard", "--keep", "--merge")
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
