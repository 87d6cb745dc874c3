// Package outside finds the commands that a profile visibly keeps from working,
// in a way that no hand-off mends. Start with [Command.Need].
//
// It may miss something, which then fails inside the sandbox.
package outside

import (
	"cmp"
	"os"
	"slices"

	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/table"
	"picket/internal/confine/profile"
	"picket/internal/core/action"
)

// Command is a shell command, with the profile that would confine it.
type Command struct {
	Actions []action.Action
	Env     action.Env
	Profile *profile.Profile
	// NoHandOffs says that the back end lets no program be handed off.
	NoHandOffs bool
}

// Need lists the actions that only a run outside lets work, and says in words for the person what the first needs.
func (c *Command) Need() (first string, needy []*action.Action) {
	for i := range c.Actions {
		a := &c.Actions[i]
		if a.Traits&(action.Remote|action.Guessed|action.Unresolved) != 0 {
			continue
		}
		if need := c.needOf(a); need != "" {
			first = cmp.Or(first, need)
			needy = append(needy, a)
		}
	}
	return first, needy
}

// Connects reports whether the command reaches for another machine.
func (c *Command) Connects() bool {
	return slices.ContainsFunc(c.Actions, func(a action.Action) bool {
		return a.Kind == action.Connect && a.Traits&(action.Local|action.Remote|action.Guessed) == 0
	})
}

func (c *Command) needOf(a *action.Action) string {
	switch a.Kind {
	case action.Run:
		return c.programNeed(a)
	case action.Read:
		// Where tracked files are spared, approving the limit's rule uncovers the file.
		limit := c.Profile.LimitOn(a.Path)
		if hides(limit) && !limit.SparesTracked && exists(a.Path) {
			return "a hidden path"
		}
	case action.Write, action.Delete:
		// Where nothing may be written, a failed write is the very purpose.
		isBarred := c.Profile.Writes(c.Profile.Project) && !c.mayWrite(a.Path) && !c.Profile.HidesAsDotenv(a.Path)
		if isBarred && (a.Kind == action.Write || exists(a.Path)) {
			return "to write where the sandbox does not let it"
		}
	}
	return ""
}

func (c *Command) programNeed(a *action.Action) string {
	if len(a.Argv) < 2 {
		return ""
	}
	name := a.Argv[0]
	switch {
	case name == "sudo" || name == "doas":
		return "further privileges"
	case name == "git":
		return c.gitNeed(a)
	case changesOwnSettings(a.Argv) && c.Profile.Writes(c.Profile.Project):
		return "to change your settings for " + name
	case c.NoHandOffs && wouldBeHandedOff(a.Argv):
		return name + "'s credentials"
	}
	return ""
}

func wouldBeHandedOff(argv []string) bool {
	return slices.ContainsFunc(table.Programs(), func(p handoff.Program) bool {
		return p.Name == argv[0] && !slices.Contains(p.Direct, argv[1])
	})
}

func (c *Command) mayWrite(path string) bool {
	if home.Within(path, "/dev") {
		return true
	}
	if !c.Profile.Writes(path) || c.Profile.Protects(path) {
		return false
	}
	// A limit that spares tracked files hides only what exists.
	return c.Profile.LimitOn(path) == nil || !exists(path)
}

func (c *Command) git() gitrepo.Git {
	program, _ := c.Profile.Program("git", c.Env.Vars["PATH"])
	return gitrepo.Git{Program: program, Env: c.Env.Vars}
}

func hides(limit *profile.Limit) bool { return limit != nil && limit.Access == profile.Hidden }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
