package undo

import (
	"slices"
	"sync"

	"picket/internal/undo/vault"
)

// A logger gives each change that a checkpoint finds to its cause.
type logger struct {
	project *Project
	ending  *call // the call whose end the checkpoint is for, if any
	// restored holds what an undo has just written, and has logged itself.
	restored map[string]vault.Entry

	between vault.Step
	steps   []*vault.Step // those with pending changes
	pending map[*vault.Step][]vault.Change
	others  func() []string // see [Project.stateOfOtherWorkTrees]
}

func (p *Project) newLogger(ending *call) *logger {
	return &logger{
		project: p,
		ending:  ending,
		between: vault.Step{Cause: vault.BetweenCalls, Time: p.shelf.config.Now()},
		pending: map[*vault.Step][]vault.Change{},
		others:  sync.OnceValue(p.stateOfOtherWorkTrees),
	}
}

func (l *logger) add(path string, before, after vault.Entry) {
	before = absentIfSkipped(before)
	after = absentIfSkipped(after)
	restored, isRestored := l.restored[path]
	if before.Same(after) || isRestored && restored.Same(after) {
		return
	}
	change := vault.Change{Path: path, Before: before, After: after}
	cause := l.causeOf(path)
	switch {
	case cause == nil && before.Kind == vault.Absent: // nothing was lost, and no call is to be taken back
	case cause == nil:
		l.addTo(&l.between, change)
	case !cause.holds(path):
		l.addTo(&cause.step, change)
	}
}

func absentIfSkipped(entry vault.Entry) vault.Entry {
	if entry.Kind == vault.Skipped {
		return vault.Entry{}
	}
	return entry
}

func (l *logger) addTo(step *vault.Step, change vault.Change) {
	if l.pending[step] == nil {
		l.steps = append(l.steps, step)
	}
	change.After = change.After.WithoutContent()
	l.pending[step] = append(l.pending[step], change)
}

// causeOf picks among the running calls: one that names the path, else the one that is ending, else the latest.
func (l *logger) causeOf(path string) (cause *call) {
	calls := l.project.calls
	if len(calls) == 0 {
		return nil
	}
	if l.project.gitFolderOf(path) != "" && withinAny(path, l.others()) {
		return nil
	}
	for _, c := range slices.Backward(calls) {
		if c.names(path) {
			return c
		}
		if !c.OnlyTargets && (cause == nil || c == l.ending) {
			cause = c
		}
	}
	isRival := func(c *call) bool { return !c.OnlyTargets && c.session != cause.session }
	if cause != nil && slices.ContainsFunc(calls, isRival) {
		cause.step.Overlapped = true
	}
	return cause
}

// commit stores the pending changes together with the listings that they belong to.
func (l *logger) commit() error {
	store := l.project.vault
	ids := make([]int64, len(l.steps))
	for i, step := range l.steps {
		stored := *step
		if err := store.PutStep(&stored); err != nil {
			return err
		}
		if err := store.AddChanges(stored.ID, l.pending[step]); err != nil {
			return err
		}
		ids[i] = stored.ID
	}
	if err := store.Commit(); err != nil {
		return err
	}
	for i, step := range l.steps { // not before, since a failed commit frees the id
		step.ID = ids[i]
	}
	l.steps = nil
	clear(l.pending)
	return nil
}
