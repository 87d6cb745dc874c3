package handoff

import (
	"context"
	"path/filepath"
	"sync"

	"picket/internal/base/display"
	"picket/internal/confine/plan"
)

// This file is for programs that act before and after a command, or keep things between commands.

// Folder returns the folder that every confined command can read, and none can write. It outlasts the session.
func (c *Call) Folder() string { return c.Ticket.server.folder }

// SessionFolder names a folder in [Call.Folder] that is removed when the session ends. It may not exist yet.
func (c *Call) SessionFolder() string { return c.Ticket.server.sessionFolder() }

func (s *Server) sessionFolder() string { return filepath.Join(s.folder, s.name) }

// SessionMemory is like [Ticket.Memory], for all the commands of a session.
// An [io.Closer] in it is closed when the session ends.
func (c *Call) SessionMemory() *sync.Map { return &c.Ticket.server.memory }

// callFor makes a call with no arguments and no files.
func (t *Ticket) callFor(ctx context.Context, program *Program) *Call {
	return &Call{Context: ctx, Program: program, Dir: t.command.Dir, Env: t.command.Env, Command: t.command, Ticket: t}
}

func (t *Ticket) prepare() (copies []plan.FolderCopy) {
	for _, program := range t.shims.programs {
		if program.Before != nil {
			copies = append(copies, program.Before(t.callFor(context.Background(), program))...)
		}
	}
	return copies
}

// Conclude is called when the command has ended with a status, and may ask the person.
// It returns the status to report, and a sentence for each thing that was refused.
func (t *Ticket) Conclude(ctx context.Context, status int) (int, []string) {
	if t == nil || status > Signalled {
		return status, nil
	}
	var refusals []string
	for _, program := range t.shims.programs {
		if program.After == nil {
			continue
		}
		if err := program.After(t.callFor(ctx, program)); err != nil {
			refusals = append(refusals, display.Line(t.Describe(err)))
			status = max(status, 1)
		}
	}
	return status, refusals
}
