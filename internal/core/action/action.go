// Package action is the model of what a call does: which programs it runs, which
// paths it reads, writes or deletes, and which hosts it connects to.
//
// Start with [Action]; package shell finds those of a call. Rules match them
// with [RunPattern], [PathPattern] and [HostPattern]. The package sees the
// machine only through the [Env] that it is given.
package action

import (
	"fmt"
	"strings"

	"picket/internal/core/program"
)

// Kind is the sort of thing that an action does.
type Kind string

// The kinds of action.
const (
	Run     Kind = "run"
	Read    Kind = "read"
	Write   Kind = "write"
	Delete  Kind = "delete"
	Connect Kind = "connect"
)

// Action is one thing that a call does. In Argv, Path and Host, "…" stands for
// text that is known only once the command runs.
//
// The actions of one call share a cache of the file system, so match them from
// one goroutine.
type Action struct {
	Kind Kind `json:"kind"`
	// Argv is the program's name and its arguments, less the options that come before a subcommand.
	Argv []string `json:"argv,omitempty"`
	// Path is the real target: absolute, after ".." and symlinks.
	Path   string `json:"path,omitempty"`
	Host   string `json:"host,omitempty"`
	Traits Traits `json:"traits,omitzero"`
	// Note says why a command could not be analysed.
	Note string `json:"note,omitempty"`
	// Dir is the folder in which a program runs.
	Dir string `json:"-"`
	// InProject says that Dir is in the project, after symlinks.
	InProject bool `json:"-"`
	// Span is the part of the command that causes the action.
	Span program.Span `json:"-"`

	// Command is set for a run and Target for a path. They are what patterns match.
	Command *program.Command `json:"-"`
	Target  *Target          `json:"-"`
}

// Specific reports whether the action's own fields say all that it does, so
// that consent to it can be carried over to an equal one.
func (a Action) Specific() bool {
	const open = Unresolved | DownloadedCode | DestructiveSQL | Unparsed | OverLimit | Oversize
	return a.Traits&open == 0 && !strings.Contains(a.String()+a.Dir, "…")
}

// String describes the action in a few words, such as "read /etc/hosts".
func (a Action) String() string {
	if a.Kind == Run && a.Note != "" {
		return "run (" + a.Note + ")"
	}
	return fmt.Sprintf("%s %s%s%s", a.Kind, program.Quote(a.Argv), a.Path, a.Host)
}

// RunBehind returns the run of the program that causes one of a call's actions, or nil.
func RunBehind(caused *Action, actions []Action) (run *Action) {
	for i := range actions {
		a := &actions[i]
		if a == caused {
			return run
		}
		if a.Kind == Run && len(a.Argv) > 0 {
			run = a
		}
	}
	return nil
}
