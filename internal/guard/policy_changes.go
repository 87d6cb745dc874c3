package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"picket/internal/base/display"
	"picket/internal/guard/state"
	"picket/internal/policy"
	"picket/internal/store"
)

const (
	maxLosses       = 10 // of a file, for a person who has not been told yet
	maxLostPerEntry = 20
)

// policyView is a policy whose files are on record.
type policyView struct {
	*policy.Policy
	// breakage names the changes that left files faulty. It never recurs after a repair.
	breakage string
	losses   map[string][]state.Loss // by path
	told     map[string]int
}

// policyFollower keeps the journal abreast of one watcher.
type policyFollower struct {
	current func() *policy.Policy

	mu   sync.Mutex
	view *policyView
}

// follow returns the policy, once the journal has every change to it.
func (g *Guard) follow(f *policyFollower) (*policyView, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if current := f.current(); f.view != nil && f.view.Policy == current {
		return f.view, nil
	}
	g.noting.Lock()
	defer g.noting.Unlock()
	// Read again under the lock, or an older version could be recorded after a newer one.
	view := &policyView{Policy: f.current(), losses: map[string][]state.Loss{}, told: map[string]int{}}
	basis := ""
	for _, file := range view.Files {
		history, err := g.noteFile(file, basis)
		if err != nil {
			return nil, err
		}
		if file.State != policy.Absent {
			basis += history.Version
		}
		view.losses[file.Path], view.told[file.Path] = history.Losses, history.Told
		if file.FailsToLoad() {
			view.breakage += fmt.Sprintf("%q %d ", file.Path, history.Changes)
		}
	}
	f.view = view
	return view, nil
}

// FollowUserPolicy journals any change to the user's file, and returns that file.
// Sessions do so for themselves.
func (g *Guard) FollowUserPolicy() (policy.File, error) {
	view, err := g.follow(&g.userPolicy)
	if err != nil {
		return policy.File{}, err
	}
	return view.UserFile(), nil
}

// noteFile brings a file's history up to date.
func (g *Guard) noteFile(file policy.File, basis string) (state.PolicyFile, error) {
	history, known, err := state.PolicyFiles.Get(g.Store, file.Path)
	if err != nil {
		return history, err
	}
	neverWas := !known && file.State == policy.Absent
	// Without the user's file there are still the defaults to lose. Most projects need no history.
	if neverWas && file.Path != g.userFile() {
		return history, nil
	}
	version := g.Digest([]byte(outcomeOf(file)), file.Text())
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
		entries = append(entries, addChange(&history, file))
	}
	history.Version = version
	history.Basis = basis
	history.Trusted = trusted
	if file.State != policy.Broken {
		history.Safeguards, history.Compared = file.Safeguards(), true
	}
	write := state.PolicyFiles.Put(file.Path, history, g.Now())
	return history, g.Record(store.Change{Entries: entries, States: []store.State{write}, Sync: len(entries) > 0})
}

func (g *Guard) userFile() string { return cmp.Or(g.UserFile, g.Dirs.Policy()) }

func outcomeOf(file policy.File) string {
	switch {
	case file.FailsToLoad():
		return "broken"
	case file.State == policy.Absent:
		return "removed"
	}
	return "loaded"
}

// addChange counts a change, and returns the journal's entry for it.
func addChange(h *state.PolicyFile, file policy.File) store.Entry {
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
	if lost := file.LostSince(h.Safeguards); len(lost) > 0 {
		entry.Summary += ", which " + listLost(lost)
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
