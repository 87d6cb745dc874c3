package handoff

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/base/hint"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
)

// Call is one request, as the supervisor serves it.
type Call struct {
	// Context ends when the shim or the session does.
	Context context.Context
	Program *Program

	// Args, without the program's name, are whatever confined code chose.
	Args []string
	// Files are the open files that came with the request, by their numbers: the three streams, and any
	// others, such as one end of a socket pair. None is a folder; gaps are nil. They are closed after the call.
	Files []*os.File
	// Dir is a real path, of a folder that the command's sandbox shows.
	Dir string
	// Env is the command's original environment, secrets included, with the harmless variables that it set.
	Env map[string]string
	// Claimed holds all the variables that came with the request, as NAME=VALUE. They are whatever confined code chose.
	Claimed []string
	// Command is the confined command as it was admitted. It must not be changed.
	Command *plan.Command
	// Ticket stands for the command, and is the same in all its calls.
	Ticket *Ticket

	changed map[string]string // the harmless variables that differ from the original ones
	signals <-chan syscall.Signal
	started func() // tells the shim to pass signals on
	view    *plan.Plan

	afterReply  []func()
	usedSandbox bool
}

// AfterReply puts clearing up off until the command has its answer. It is for [Program.Serve] alone.
func (c *Call) AfterReply(f func()) { c.afterReply = append(c.afterReply, f) }

// Argv returns the program's name and the arguments.
func (c *Call) Argv() []string { return append([]string{c.Program.Name}, c.Args...) }

// Judge returns nil if the guard, or the person, allows what the question describes. Its Argv may
// be any command that is equivalent to what is to be done. It may be called more than once.
func (c *Call) Judge(question Question) error {
	question.Dir = c.Dir
	question.Env = c.changed
	question.Profile = c.Command.Profile.Name
	question.Closed = c.Command.Profile.Closed
	return c.Ticket.judge(c.Context, question)
}

// Find returns the path of an installed program, passing over whatever a confined command can write.
func (c *Call) Find(name string) (string, error) {
	path, _ := c.Command.Profile.Program(name, c.Command.Env["PATH"])
	if path == "" {
		return "", hint.Errorf("%s is not installed where confined commands cannot change it", name).
			With("install it outside the project, temp folders and caches")
	}
	return path, nil
}

// View returns the command's view of the files as they stand. Its Access, given
// a real path, says whether the command can read or write it.
func (c *Call) View() (*plan.Plan, error) {
	var err error
	if c.view == nil {
		c.view, err = c.Ticket.server.sandbox.Plan(c.Command)
	}
	return c.view, err
}

// ProtectsProject reports whether limits hold within the project. Under Landlock
// they do not, so the command may have written git's config and hooks there.
func (c *Call) ProtectsProject() bool { return !c.Ticket.server.sandbox.Partial() }

// takeVariables believes only the program's harmless variables. One that is missing keeps its original value.
func (c *Call) takeVariables(pairs []string) {
	c.Claimed = pairs
	c.changed = map[string]string{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		isHarmless := plan.MatchesAny(c.Program.Harmless, name) && syntax.ValidName(name)
		if isHarmless && value != c.Command.Env[name] {
			c.changed[name] = value
		}
	}
	c.Env = maps.Clone(c.Command.Env)
	maps.Copy(c.Env, c.changed)
}

func (c *Call) takeFolder(dir string) error {
	dir = cmp.Or(dir, c.Command.Dir)
	resolved, err := filepath.EvalSymlinks(dir)
	info, statErr := os.Stat(resolved)
	isFolder := cmp.Or(err, statErr) == nil && info.IsDir()
	// The sandbox has a /proc and a /dev of its own.
	top, _, _ := strings.Cut(strings.TrimPrefix(resolved, "/"), "/")
	isReplaced := top == "proc" || top == "dev"
	refusal := fmt.Errorf("the sandbox shows no folder %s", dir)
	if !filepath.IsAbs(dir) || !isFolder || isReplaced {
		return refusal
	}
	c.Dir = resolved
	if resolved == c.Command.Dir {
		return nil // the command could not have started in a hidden one
	}
	view, err := c.View()
	if err != nil {
		return err
	}
	if view.Access(resolved) == profile.Hidden {
		return refusal
	}
	return nil
}
