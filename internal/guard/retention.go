package guard

import (
	"time"

	"picket/internal/policy"

	"picket/internal/guard/state"
	"picket/internal/store"
)

// Retention drops what is old from the store.
type Retention struct {
	store  *store.Store
	policy func() *policy.Policy // any that begins with the user's file
	now    func() time.Time
}

// A clock that jumps ahead must not take the journal, or the ids of spent
// receipts, with it. So nothing is dropped by a time until that time is believed.
const (
	maxClockStep = 12 * time.Hour // a step up to this is believed at once; it is within the margin of spent receipts
	leapPatience = 6 * time.Hour  // a longer one, when it has not been taken back for this long
)

// BelievedTime is the time by which old things are dropped. It is never ahead of the clock.
func (r Retention) BelievedTime() (time.Time, error) {
	clock, known, err := state.Clocks.Get(r.store, "")
	if err != nil {
		return time.Time{}, err
	}
	now := r.now()
	// Replicas share the stored clock, and should seldom have to take turns at it.
	age := now.Sub(clock.Believed)
	isRecent := 0 <= age && age < time.Minute
	if isRecent && clock.Leap.IsZero() {
		return now, nil
	}
	if !clock.Leap.IsZero() && now.Sub(clock.Leap) >= leapPatience {
		clock = state.Clock{Believed: clock.Leap}
	}
	if !known || now.Sub(clock.Believed) <= maxClockStep {
		clock = state.Clock{Believed: now}
	} else if clock.Leap.IsZero() || now.Before(clock.Leap) {
		clock.Leap = now
	}
	return clock.Believed, r.store.Commit(store.Change{States: []store.State{state.Clocks.Put("", clock, now)}})
}

// PruneSoon prunes the journal and erases what was pruned, in the background.
func (r Retention) PruneSoon() {
	r.store.Maintain(func() error {
		if err := r.Prune(); err != nil {
			return err
		}
		return r.store.Erase()
	})
}

// Prune applies the user's retention. While the user's file is broken its
// retention is unknown, and nothing is dropped.
func (r Retention) Prune() error {
	current := r.policy()
	if current.UserFile().FailsToLoad() {
		return nil
	}
	now, err := r.BelievedTime()
	if err != nil {
		return err
	}
	return r.store.Prune(now, current.Retention.Age, current.Retention.Entries)
}
