package history

import (
	"slices"
	"sync"

	"picket/internal/policy"
)

// Follower keeps the journal abreast of one policy, and knows what one person has been told of it.
type Follower struct {
	log     *Log
	current func() *policy.Policy

	mu         sync.Mutex
	view       *View
	told       map[string]int // by path, the last change that was told
	toldFaults string         // the latest [View.Faults]
	toldAdvice []string
}

// Follow starts at the last change of which anybody has been told by the first [Follower.Current].
func (l *Log) Follow(current func() *policy.Policy) *Follower {
	return &Follower{log: l, current: current}
}

// Current is for deciding: it returns the policy once the journal has every change to it.
func (f *Follower) Current() (*View, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.refresh()
}

func (f *Follower) refresh() (*View, error) {
	if f.view != nil && f.view.Policy == f.current() {
		return f.view, nil
	}
	view, err := f.log.view(f.current)
	if err != nil {
		return nil, err
	}
	if f.view == nil {
		f.told = map[string]int{}
		for path, history := range view.histories {
			f.told[path] = history.Told
		}
	}
	f.view = view
	return view, nil
}

// NewLosses returns what edits have taken away since it was last called. If no
// session is open at an edit, the next one tells of it.
func (f *Follower) NewLosses() (notices []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	view, err := f.refresh()
	if err != nil {
		return nil // the next call reports it
	}
	for _, file := range view.Files {
		before := f.told[file.Path]
		for _, lost := range view.histories[file.Path].Losses {
			if lost.Change > before {
				notices = append(notices, lost.Text)
				f.told[file.Path] = lost.Change
			}
		}
		if f.told[file.Path] > before {
			_ = f.log.markTold(file.Path, f.told[file.Path]) // at worst, the next session tells of it again
		}
	}
	return notices
}

// NewFaults returns the files that do not load, once for each edit that leaves them so.
func (f *Follower) NewFaults() (faulty []policy.File) {
	f.mu.Lock()
	defer f.mu.Unlock()
	view, err := f.refresh()
	if err != nil || f.toldFaults == view.Faults {
		return nil // the next call reports an error
	}
	f.toldFaults = view.Faults
	for _, file := range view.Files {
		if file.FailsToLoad() {
			faulty = append(faulty, file)
		}
	}
	return faulty
}

// NewAdvice returns the policy's advice, less what it held when this was last called.
func (f *Follower) NewAdvice() (fresh []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	view, err := f.refresh()
	if err != nil {
		return nil // the next call reports it
	}
	all := view.Advice()
	for _, advice := range all {
		if !slices.Contains(f.toldAdvice, advice) {
			fresh = append(fresh, advice)
		}
	}
	f.toldAdvice = all
	return fresh
}
