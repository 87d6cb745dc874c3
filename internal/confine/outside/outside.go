// Package outside finds the commands that a profile visibly keeps from working,
// and tells which of them are plain: made only of listed programs and text
// filters, in a way that runs no code which a confined command could have
// written. Start with [Command.Needs] and [Command.Plain].
//
// Needs may miss something, which then fails inside the sandbox. Plain accepts
// only what it knows.
package outside

import (
	"os"
	"slices"

	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
	"picket/internal/confine/profile"
	"picket/internal/core/action"
)

// Command is a shell command, with the profile that would confine it.
type Command struct {
	Text    string
	Actions []action.Action
	Env     action.Env
	Profile *profile.Profile
	// Lists says whether the policy lets an action's program run outside.
	Lists func(*action.Action) bool
}

// Need is one thing that the profile keeps from a command.
type Need struct {
	Action *action.Action
	What   string
	// Optional marks what the command may well do without, as a fetch does
	// without credentials.
	Optional bool
}

// Needs lists what only a run outside can give the command.
func (c *Command) Needs() (needs []Need) {
	for i := range c.Actions {
		a := &c.Actions[i]
		if a.Traits&(action.Remote|action.Guessed|action.Unresolved) != 0 {
			continue
		}
		if need := c.needOf(a); need.What != "" {
			need.Action = a
			needs = append(needs, need)
		}
	}
	return needs
}

// Connects reports whether the command reaches for another machine.
func (c *Command) Connects() bool {
	return slices.ContainsFunc(c.Actions, func(a action.Action) bool {
		return a.Kind == action.Connect && a.Traits&(action.Local|action.Remote|action.Guessed) == 0
	})
}

func (c *Command) needOf(a *action.Action) Need {
	switch a.Kind {
	case action.Run:
		return c.programNeed(a)
	case action.Read:
		// Where tracked files are spared, approving the limit's rule uncovers the file.
		limit := c.Profile.LimitOn(a.Path)
		if hides(limit) && !limit.SparesTracked && exists(a.Path) {
			return Need{What: "a hidden path"}
		}
	case action.Write, action.Delete:
		// Where nothing may be written, a failed write is the very purpose.
		isBarred := c.Profile.Writes(c.Profile.Project) && !c.mayWrite(a.Path) && !c.Profile.HidesAsDotenv(a.Path)
		if isBarred && (a.Kind == action.Write || exists(a.Path)) {
			return Need{What: "to write where the sandbox does not let it"}
		}
	}
	return Need{}
}

func (c *Command) programNeed(a *action.Action) Need {
	if len(a.Argv) == 0 || onlyAsksAboutProgram(a.Argv) {
		return Need{}
	}
	if a.Argv[0] == "git" {
		return c.gitNeed(a)
	}
	if program, ok := findNeedyProgram(a.Argv[0]); ok {
		return program.need(a.Argv[1:])
	}
	if c.Lists(a) {
		return Need{What: "what the policy lets it run outside for", Optional: true}
	}
	return Need{}
}

func onlyAsksAboutProgram(argv []string) bool {
	last := argv[len(argv)-1]
	return last == "--help" || last == "--version" && len(argv) == 2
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
