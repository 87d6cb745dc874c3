package undo

import (
	"maps"
	"slices"

	"picket/internal/undo/vault"
)

// Work is what taking back one session would cover.
type Work struct {
	Session string `json:"session"`
	Files   []Item `json:"files,omitempty"`
	More    int    `json:"more,omitzero"`   // files that are not listed
	Git     bool   `json:"git,omitzero"`    // git's refs, index or objects changed
	Undone  int    `json:"undone,omitzero"` // calls that are taken back already, whose files are left out
}

// WorkBySession sums up the log. It makes no checkpoint, so it is quick in a project of any size.
func (p *Project) WorkBySession() (works []Work, err error) {
	err = p.do(func() error {
		steps, err := p.vault.Steps()
		if err != nil {
			return err
		}
		undone := undoneSteps(steps)
		calls := map[string][]vault.Step{}
		for _, step := range steps {
			if isEndedCall(step) {
				calls[step.Session] = append(calls[step.Session], step)
			}
		}
		for _, session := range slices.Sorted(maps.Keys(calls)) {
			work, err := p.workOf(calls[session], undone)
			if err != nil {
				return err
			}
			works = append(works, work)
		}
		return nil
	})
	return works, err
}

func (p *Project) workOf(calls []vault.Step, undone map[int64]bool) (Work, error) {
	const maxListed = 200
	work := Work{Session: calls[0].Session}
	sums := map[string]vault.Change{}
	for _, step := range calls {
		changes, err := p.changesOf(step)
		if err != nil {
			return Work{}, err
		}
		if undone[step.ID] && len(changes) > 0 {
			work.Undone++
			continue
		}
		for _, change := range changes {
			if earlier, seen := sums[change.Path]; seen {
				change.Before = earlier.Before
			}
			sums[change.Path] = change
		}
	}
	for _, sum := range sums {
		item := p.item(sum.Path, whatHappened(sum))
		switch {
		case sum.Before.Same(sum.After):
		case item.Git:
			work.Git = true
		case sum.Before.HasContent() || sum.After.HasContent():
			work.Files = append(work.Files, item)
		}
	}
	sortItems(work.Files)
	work.More = max(len(work.Files)-maxListed, 0)
	work.Files = work.Files[:len(work.Files)-work.More]
	return work, nil
}
