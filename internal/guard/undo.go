package guard

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/store"
	"picket/internal/undo"
)

// How long a decision waits for a checkpoint. The agents' own deadlines are longer.
const (
	briefPatience = 500 * time.Millisecond // for an agent that will send the call again by itself
	longPatience  = 4 * time.Second
)

// undoGate saves the project before a call that may change it, and asks if it cannot.
type undoGate struct{ *Session }

func (g undoGate) Hear(c *Case) (Opinion, error) {
	willNotRun := c.Ruling.Verdict == rule.Never || c.Declined()
	if willNotRun || !c.mayChangeFiles() {
		return Opinion{}, nil
	}
	changes := c.visibleChanges()
	begun := c.undoCall(changes)
	checkpoints, err := c.checkpoint(begun.Targets)
	if checkpoints == nil && err == nil {
		return Opinion{}, nil
	}
	var objections []rule.Objection
	if err == nil {
		objections, err = c.objectToUnsavable(checkpoints, changes)
	}
	if errors.Is(err, undo.ErrBusy) {
		return Opinion{}, err
	}
	if err != nil {
		return Opinion{Objections: []rule.Objection{objectToUnsaved(err)}}, nil
	}
	return Opinion{
		Objections:  objections,
		Obligations: []Obligation{func() error { return checkpoints.Begin(begun) }},
		Stage: func(entry *store.Entry, _ *store.Change) error {
			begun.Summary = entry.Tool + " " + entry.Summary
			return nil
		},
	}, nil
}

// checkpoint returns nothing if the session makes none.
func (c *Case) checkpoint(targets []undo.Target) (*undo.Session, error) {
	checkpoints, err := c.session.joinCheckpoints(c.Policy)
	if checkpoints == nil {
		return nil, err
	}
	if c.Request.CanWait {
		return checkpoints, checkpoints.Checkpoint(targets, briefPatience)
	}
	return checkpoints, checkpoints.Checkpoint(targets, longPatience)
}

// waiting answers a call whose checkpoint is not ready. Nothing is decided or recorded.
func (c *Case) waiting() Decision {
	reason := fmt.Sprintf("Picket is still saving the project (%d files so far), so this %s call did not run. "+
		"Nothing is wrong with it: make the same call again.", c.session.checkpoints.Load().Progress(), c.subject())
	if c.Request.CanWait {
		return Decision{Outcome: Wait, Reason: reason}
	}
	return Decision{Outcome: Block, Reason: reason}
}

func objectToUnsaved(cause error) rule.Objection {
	reason := "Picket could not save the project first, so this call could not be undone: " + hint.Text(cause) + "."
	objection := rule.Object("undo.not-saved", rule.Ask, reason)
	objection.General = true
	return objection
}

func (c *Case) mayChangeFiles() bool {
	switch op := c.Op.(type) {
	case call.Read, call.Search, call.Fetch:
		return false
	case call.Other:
		isKnownToAdapter := c.Tool.BuiltIn && op.Guess == nil && op.Malformed == ""
		isKnownHarmless := isKnownToAdapter && op.Command == ""
		return !isKnownHarmless && !c.Tool.ReadOnly
	}
	return true
}

// visibleChanges leaves out temp files, which nobody counts on.
func (c *Case) visibleChanges() (changes []*action.Action) {
	for i := range c.Actions {
		a := &c.Actions[i]
		isChange := a.Kind == action.Write || a.Kind == action.Delete
		isReal := a.Traits&(action.Unresolved|action.Remote|action.DryRun) == 0
		isScratch := a.Traits.Has(action.Temp) && !home.Within(a.Path, c.session.project)
		if isChange && isReal && !isScratch {
			changes = append(changes, a)
		}
	}
	return changes
}

func targetsOf(changes []*action.Action) (targets []undo.Target) {
	for _, a := range changes {
		targets = append(targets, undo.Target{Path: a.Path, Deletes: a.Kind == action.Delete})
	}
	return targets
}

func (c *Case) undoCall(changes []*action.Action) undo.Call {
	begun := undo.Call{ID: c.Request.ID, Targets: targetsOf(changes)}
	isPlain := len(changes) > 0 && !c.Tool.Overridden
	switch op := c.Op.(type) {
	case call.Write:
		begun.OnlyTargets = isPlain
	case call.Edit:
		begun.OnlyTargets = isPlain
		begun.Edits = true
	case call.Patch:
		begun.OnlyTargets = isPlain
		begun.Edits = true
		begun.Replaces = action.ReplacedFiles(op.Text, op.Dir)
	}
	return begun
}

func (c *Case) objectToUnsavable(checkpoints *undo.Session, changes []*action.Action) ([]rule.Objection, error) {
	changes = slices.DeleteFunc(slices.Clone(changes), c.keepsContent)
	paths, err := checkpoints.Unsavable(targetsOf(changes))
	if len(paths) == 0 {
		return nil, err
	}
	objection := rule.Object("undo.too-large", rule.Ask,
		"This deletes or overwrites more than Picket can save, so it cannot be undone.")
	isSavable := func(a *action.Action) bool { return !slices.Contains(paths, a.Path) }
	objection.Actions = slices.DeleteFunc(changes, isSavable)
	return []rule.Objection{objection}, nil
}

// keepsContent reports whether a change is only guessed, or leaves the bytes that are there.
func (c *Case) keepsContent(change *action.Action) bool {
	text := c.text()
	start := min(change.Span.Start, len(text))
	appends := strings.HasPrefix(text[start:], ">>") || strings.HasSuffix(strings.TrimSpace(text[:start]), ">>")
	if appends || change.Traits.Has(action.Guessed) {
		return true
	}
	return slices.ContainsFunc(c.Actions, func(run action.Action) bool {
		encloses := run.Span.Start <= change.Span.Start && change.Span.End <= run.Span.End
		if run.Kind != action.Run || len(run.Argv) == 0 || !encloses {
			return false
		}
		isRename := run.Argv[0] == "mv" && change.Kind == action.Delete
		return isRename || slices.Contains([]string{"chmod", "chown", "chgrp", "touch"}, run.Argv[0])
	})
}
