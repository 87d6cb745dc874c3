// Package history journals each change to a policy file once, and tells a person
// what protection it took away. It records a project's trust too. Start with [Log.Follow].
package history

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"picket/internal/base/display"
	"picket/internal/guard/state"
	"picket/internal/policy"
	"picket/internal/store"
)

const (
	maxLosses       = 10 // of a file, for a person who has not been told yet
	maxLostPerEntry = 20
)

// Log keeps the histories of policy files. Its fields are set once.
type Log struct {
	Store    *store.Store
	UserFile string // the path of the user's policy
	Record   func(store.Change) error
	Digest   func(...[]byte) string
	Now      func() time.Time

	mu sync.Mutex // held from reading a history to storing it
}

// View is a policy whose files are on record.
type View struct {
	*policy.Policy
	// Faults names the changes that left files faulty. It never recurs after a repair.
	Faults string

	histories map[string]state.PolicyFile // by path
}

// view records the policy's files. It reads the policy under the lock, or an older
// version could be recorded after a newer one.
func (l *Log) view(current func() *policy.Policy) (*View, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	view := &View{Policy: current(), histories: map[string]state.PolicyFile{}}
	basis := ""
	for _, file := range view.Files {
		history, err := l.update(file, basis)
		if err != nil {
			return nil, err
		}
		if file.State != policy.Absent {
			basis += history.Version
		}
		// The safeguards are as large as the policy, and the next update reads them from the store.
		history.Safeguards = policy.Safeguards{}
		view.histories[file.Path] = history
		if file.FailsToLoad() {
			view.Faults += fmt.Sprintf("%q %d ", file.Path, history.Changes)
		}
	}
	return view, nil
}

// update brings a file's history up to date.
func (l *Log) update(file policy.File, basis string) (state.PolicyFile, error) {
	history, known, err := state.PolicyFiles.Get(l.Store, file.Path)
	if err != nil {
		return history, err
	}
	neverWas := !known && file.State == policy.Absent
	// Without the user's file there are still the defaults to lose. Most projects need no history.
	if neverWas && file.Path != l.UserFile {
		return history, nil
	}
	version := l.Digest([]byte(outcomeOf(file)), file.Text())
	trusted := file.State == policy.Loaded
	edited := version != history.Version
	// Trust and the files below decide what the same text adds, and so what a later edit loses.
	newlyTrusted := trusted && !history.Trusted
	rebased := basis != history.Basis && trusted == history.Trusted
	if !edited && !newlyTrusted && !rebased {
		return history, nil
	}

	var entries []store.Entry
	if edited && !neverWas {
		entries = append(entries, addChange(&history, file, version == history.Intended))
		history.Intended = ""
	}
	history.Version = version
	history.Basis = basis
	history.Trusted = trusted
	if file.State != policy.Broken {
		history.Safeguards = file.Safeguards()
		history.Compared = true
	}
	write := state.PolicyFiles.Put(file.Path, history, l.Now())
	return history, l.Record(store.Change{Entries: entries, States: []store.State{write}, Sync: len(entries) > 0})
}

const loaded = "loaded"

func outcomeOf(file policy.File) string {
	switch {
	case file.FailsToLoad():
		return "broken"
	case file.State == policy.Absent:
		return "removed"
	}
	return loaded
}

// addChange counts a change, and returns the journal's entry for it.
func addChange(h *state.PolicyFile, file policy.File, intended bool) store.Entry {
	h.Changes++
	entry := store.Entry{Kind: store.KindPolicy, Outcome: outcomeOf(file)}
	switch {
	case file.State == policy.Stale:
		entry.Summary = file.Place() + " does not load, so its last good version stays in force"
	case file.State == policy.Broken:
		entry.Summary = file.Place() + " does not load, and has no last good version"
		return entry
	case file.State == policy.Absent:
		entry.Summary = file.Path + " was removed"
	case h.Changes > 1:
		entry.Summary = file.Path + " was changed"
	default:
		entry.Summary = file.Path + " was first loaded"
	}
	if !h.Compared {
		return entry
	}
	lost := file.LostSince(h.Safeguards)
	if len(lost) == 0 {
		return entry
	}
	entry.Summary += ", which " + listLost(lost)
	if !intended {
		h.Losses = append(h.Losses, state.Loss{Change: h.Changes, Text: display.Line(entry.Summary) + "."})
		h.Losses = h.Losses[max(0, len(h.Losses)-maxLosses):]
	}
	return entry
}

func listLost(lost []string) string {
	if more := len(lost) - maxLostPerEntry; more > 0 {
		lost = append(slices.Clip(lost[:maxLostPerEntry]), fmt.Sprintf("gives up %d more", more))
	}
	return strings.Join(lost, "; ")
}

func (l *Log) markTold(path string, change int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	history, _, err := state.PolicyFiles.Get(l.Store, path)
	if err != nil || history.Told >= change {
		return err
	}
	history.Told = change
	return l.Record(store.Change{States: []store.State{state.PolicyFiles.Put(path, history, l.Now())}})
}
