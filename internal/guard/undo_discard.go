package guard

import (
	"errors"
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/base/home"
	"picket/internal/core/action"
	"picket/internal/core/program"
	"picket/internal/undo"
)

// markLossless gives that trait to the git commands that discard only what the session has
// made, and notes what the others would take. Where it cannot tell, it does neither.
func (c *Case) markLossless() error {
	discards := func(a action.Action) bool { return a.Kind == action.Run && a.Traits.Has(action.WholeTree) }
	if c.Declined() || !slices.ContainsFunc(c.Actions, discards) {
		return nil
	}
	checkpoints, err := c.checkpoint(nil)
	if errors.Is(err, undo.ErrBusy) {
		return err
	}
	if checkpoints == nil || err != nil {
		return nil //nolint:nilerr // the gate asks about a checkpoint that fails
	}
	// Only so long does the tree stand as it does now.
	undisturbed := true
	for i := range c.Actions {
		a := &c.Actions[i]
		discard, isKnown := c.discardOf(a)
		if !isKnown {
			undisturbed = undisturbed && leavesWorkAlone(a)
			continue
		}
		stakes, err := checkpoints.AtStake(discard)
		if errors.Is(err, undo.ErrBusy) { // there is no time to look at a further one
			break
		}
		c.stakes = append(c.stakes, stakes...)
		if err == nil && len(stakes) == 0 && undisturbed {
			a.Traits |= action.Lossless
		}
		undisturbed = undisturbed && discard.Revisions == nil
	}
	return nil
}

// leavesWorkAlone is false for what may bring the person's work within reach of a later discard.
func leavesWorkAlone(a *action.Action) bool {
	if a.Kind != action.Run {
		return a.Kind != action.Delete // as in a move
	}
	if len(a.Argv) < 2 || a.Argv[0] != "git" {
		return true
	}
	return slices.Contains([]string{"status", "diff", "log", "show", "fetch", "rev-parse", "ls-files"}, a.Argv[1])
}

// discardOf reads a git command that discards work in the session's own work tree.
func (c *Case) discardOf(a *action.Action) (discard undo.Discard, isKnown bool) {
	if !a.Traits.Has(action.WholeTree) || !c.runsInOwnTree(a) {
		return discard, false
	}
	git := a.Command
	switch strings.Join(git.Subcommands, " ") {
	case "stash clear":
		return undo.Discard{Stashes: true}, true
	case "clean":
		return undo.Discard{Untracked: !git.Has("-X"), Ignored: git.Has("-x", "-X", "--exclude")}, true
	case "reset":
		return undo.Discard{Tracked: true, MovesBranch: true, Revisions: revisionsOf(git)}, true
	case "restore":
		return undo.Discard{Tracked: true, Revisions: program.Texts(git.ValuesOf("--source"))}, true
	case "checkout", "switch":
		resetsBranch := git.Has("-b", "--create", "--orphan")
		return undo.Discard{Tracked: true, Revisions: revisionsOf(git)}, !resetsBranch
	}
	return discard, false
}

func (c *Case) runsInOwnTree(a *action.Action) bool {
	if a.Command == nil || !a.Specific() || a.Traits.Has(action.Remote) {
		return false
	}
	vars := c.session.originOf(c.Request).Vars
	namesTree := strings.Contains(c.text(), "GIT_") || vars["GIT_DIR"] != "" || vars["GIT_WORK_TREE"] != ""
	goesElsewhere := namesTree || a.Command.Globals > 0 || a.Command.Has("--recurse-submodules")
	return !goesElsewhere && home.Project(a.Dir) == c.session.project
}

// revisionsOf takes the first operand for one, unless it is surely a path or changes nothing.
func revisionsOf(git *program.Command) []string {
	if len(git.Operands) == 0 || git.Dashes == 0 {
		return nil
	}
	first := git.Operands[0].Text
	if slices.Contains([]string{".", "./", ":/", "HEAD"}, first) {
		return nil
	}
	return []string{first}
}

// describeStakes lists the person's work that the call would discard.
func (c *Case) describeStakes() []string {
	const maxListed = 10
	if len(c.stakes) == 0 {
		return nil
	}
	stakes := slices.Compact(slices.Sorted(slices.Values(c.stakes)))
	list := c.arguments.Hide(undo.Enumerate(stakes, maxListed))
	return []string{"At stake, and not made by this session: " + display.Clip(list, maxValueChars, 1)}
}
