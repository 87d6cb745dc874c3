package guard

import (
	"time"

	"picket/internal/guard/state"
	"picket/internal/store"
)

// A clock that jumps ahead must not take the journal, or the ids of spent
// receipts, with it. So nothing is dropped by a time until that time is believed.
const (
	maxClockStep = 12 * time.Hour // a step up to this is believed at once; it is within the margin of spent receipts
	leapPatience = 6 * time.Hour  // a longer one, when it has not been taken back for this long
)

// BelievedTime is the time by which old things are dropped. It is never ahead of the clock.
func (g *Guard) BelievedTime() (time.Time, error) {
	clock, known, err := state.Clocks.Get(g.Store, "")
	if err != nil {
		return time.Time{}, err
	}
	now := g.Now()
	if !clock.Leap.IsZero() && now.Sub(clock.Leap) >= leapPatience {
		clock = state.Clock{Believed: clock.Leap}
	}
	if !known || now.Sub(clock.Believed) <= maxClockStep {
		clock = state.Clock{Believed: now}
	} else if clock.Leap.IsZero() || now.Before(clock.Leap) {
		clock.Leap = now
	}
	return clock.Believed, g.Store.Commit(store.Change{States: []store.State{state.Clocks.Put("", clock, now)}})
}
