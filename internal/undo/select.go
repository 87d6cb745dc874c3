package undo

import (
	"fmt"
	"slices"

	"picket/internal/base/hint"
	"picket/internal/undo/vault"
)

// Selection says what to take back. The zero value is the last call that changed something.
type Selection struct {
	// ID goes back to before that step.
	ID int64
	// Session takes back all that the latest session changed.
	Session bool
	// Of, if set, is the only session whose calls count when there is no id.
	Of string
	// Paths, if any, are the only ones to change, with all in them. They are absolute.
	Paths []string
}

// candidates returns the sets of steps to try in turn, until one has something to take back.
func (s Selection) candidates(steps []vault.Step) ([][]vault.Step, error) {
	if s.ID != 0 {
		return s.fromID(steps)
	}
	session := s.Of
	if s.Session && session == "" {
		session = latestSession(steps)
	}
	undone := undoneSteps(steps)
	calls := slices.DeleteFunc(slices.Clone(steps), func(step vault.Step) bool {
		isOthers := session != "" && step.Session != session
		return !isEndedCall(step) || undone[step.ID] || isOthers
	})
	if len(calls) == 0 {
		return nil, nil
	}
	if s.Session {
		return [][]vault.Step{calls}, nil
	}
	slices.Reverse(calls)
	return slices.Collect(slices.Chunk(calls, 1)), nil
}

// fromID takes the later undos with the later calls, or an undone call would be taken back twice.
// What may be the person's own work is taken only by its id.
func (s Selection) fromID(steps []vault.Step) ([][]vault.Step, error) {
	i := slices.IndexFunc(steps, func(step vault.Step) bool { return step.ID == s.ID })
	if i < 0 {
		return nil, hint.Errorf("there is no checkpoint %d in this project", s.ID).With("see `picket undo --list`")
	}
	chosen := []vault.Step{steps[i]}
	if steps[i].Cause == vault.BetweenCalls {
		return [][]vault.Step{chosen}, nil
	}
	passedOver := map[int64]bool{}
	for _, step := range steps[i+1:] {
		cancelsOut := slices.ContainsFunc(step.Undoes, func(id int64) bool { return passedOver[id] })
		if step.Ended && !cancelsOut {
			chosen = append(chosen, step)
		} else {
			passedOver[step.ID] = true
		}
	}
	return [][]vault.Step{chosen}, nil
}

// cautions says what cannot be told apart about the chosen steps, and which later ones are passed over.
func cautions(steps, chosen []vault.Step) (notes []string) {
	undone := undoneSteps(steps)
	for _, step := range steps {
		isChosen := slices.ContainsFunc(chosen, func(other vault.Step) bool { return other.ID == step.ID })
		isLater := len(chosen) == 0 || step.ID > chosen[0].ID
		isUnfinished := step.Cause == vault.ByCall && !step.Ended
		switch {
		case isChosen && (isUnfinished || step.Cause == vault.BetweenCalls):
			notes = append(notes, fmt.Sprintf("The changes of %d may be your own.", step.ID))
		case isChosen && step.Overlapped:
			notes = append(notes, fmt.Sprintf("Another session worked during call %d, "+
				"and its changes may be among these.", step.ID))
		case isLater && isUnfinished && !undone[step.ID]:
			notes = append(notes, fmt.Sprintf("Call %d has not reported its end, so its changes may be your own. "+
				"They stay, unless you run `picket undo %[1]d`.", step.ID))
		}
	}
	isBetweenCalls := func(step vault.Step) bool { return step.Cause == vault.BetweenCalls }
	if len(chosen) == 0 && slices.ContainsFunc(steps, isBetweenCalls) {
		notes = append(notes, "What changed between calls stays, unless you give its id from `picket undo --list`.")
	}
	return notes
}
