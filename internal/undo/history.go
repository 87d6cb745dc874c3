package undo

import (
	"slices"
	"strings"
	"time"

	"picket/internal/undo/vault"
)

// Record is one step of a project's history, for a person.
type Record struct {
	ID      int64       `json:"id"`
	Time    time.Time   `json:"time"`
	Cause   vault.Cause `json:"cause"`
	Agent   string      `json:"agent,omitempty"`
	Session string      `json:"session,omitempty"`
	Call    string      `json:"call,omitempty"` // as in the journal
	Summary string      `json:"summary"`
	Undone  bool        `json:"undone,omitzero"`
	// Unfinished marks a call that has not reported its end, or an undo that was cut short.
	Unfinished bool `json:"unfinished,omitzero"`
	// Overlapped marks a call during which another session's ran.
	Overlapped bool   `json:"overlapped,omitzero"`
	Changes    []Item `json:"changes,omitempty"`
	// More counts the changes that are not listed.
	More int `json:"more,omitzero"`
}

// Item is something that happened to a path, or will.
type Item struct {
	Path string `json:"path"` // from the project's root, if it lies there
	What string `json:"what"`
	Git  bool   `json:"git,omitzero"` // it lies in a git folder
}

func (p *Project) item(path, what string) Item {
	return Item{Path: strings.ToValidUTF8(p.relative(path), "\uFFFD"), What: what, Git: p.gitFolderOf(path) != ""}
}

// sortItems puts git's files last.
func sortItems(items []Item) {
	slices.SortFunc(items, func(a, b Item) int {
		switch {
		case a.Git == b.Git:
			return strings.Compare(a.Path, b.Path)
		case a.Git:
			return 1
		}
		return -1
	})
}

func recordOf(step vault.Step, undone map[int64]bool) Record {
	record := Record{
		ID: step.ID, Time: step.Time, Cause: step.Cause, Agent: step.Agent, Session: step.Session,
		Call: step.Call, Summary: step.Summary, Undone: undone[step.ID], Overlapped: step.Overlapped,
	}
	if step.Cause == vault.BetweenCalls {
		record.Summary = "between calls: you, or a program in the background"
	} else {
		record.Unfinished = !step.Ended
	}
	return record
}

// History lists the steps that changed something, the oldest first.
func (p *Project) History() (records []Record, err error) {
	err = p.do(func() error {
		if err := p.checkpoint(p.newLogger(nil)); err != nil {
			return err
		}
		steps, err := p.vault.Steps()
		if err != nil {
			return err
		}
		undone := undoneSteps(steps)
		for _, step := range steps {
			changes, err := p.changesOf(step)
			if err != nil {
				return err
			}
			if len(changes) > 0 {
				records = append(records, p.withChanges(recordOf(step, undone), changes))
			}
		}
		return nil
	})
	return records, err
}

func (p *Project) withChanges(record Record, changes []vault.Change) Record {
	const maxListed = 1000
	for _, change := range changes {
		record.Changes = append(record.Changes, p.item(change.Path, whatHappened(change)))
	}
	sortItems(record.Changes)
	record.More = max(len(changes)-maxListed, 0)
	record.Changes = slices.Clone(record.Changes[:len(changes)-record.More])
	return record
}

func whatHappened(change vault.Change) string {
	switch {
	case change.Before.Kind == vault.Absent:
		return "created"
	case change.After.Kind == vault.Absent:
		return "deleted"
	}
	return "changed"
}

func (p *Project) changesOf(step vault.Step) ([]vault.Change, error) {
	changes, err := p.vault.ChangesOf(step.ID)
	return slices.DeleteFunc(changes, func(change vault.Change) bool { return isSuperseded(step, change) }), err
}

// isSuperseded is true for what was logged ahead of a call, once its end has told what it did.
func isSuperseded(step vault.Step, change vault.Change) bool {
	return step.Ended && change.After.Kind == vault.Unknown
}

func isEndedCall(step vault.Step) bool { return step.Cause == vault.ByCall && step.Ended }

// undoneSteps goes backwards, since an undo that was undone undoes nothing.
func undoneSteps(steps []vault.Step) map[int64]bool {
	undone := map[int64]bool{}
	for _, step := range slices.Backward(steps) {
		if undone[step.ID] || !step.Ended {
			continue
		}
		for _, id := range step.Undoes {
			undone[id] = true
		}
	}
	return undone
}

func latestSession(steps []vault.Step) string {
	for _, step := range slices.Backward(steps) {
		if step.Cause == vault.ByCall {
			return step.Session
		}
	}
	return ""
}
