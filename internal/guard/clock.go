package guard

import (
	"time"

	"picket/internal/store"
)

// A clock that jumps ahead must not take the journal, or the ids of spent
// receipts, with it. So nothing is dropped by a time until that time is believed.
const (
	maxClockStep = 12 * time.Hour // a step up to this is believed at once; it is within [spentMargin]
	leapPatience = 6 * time.Hour  // a longer one, when it has not been taken back for this long
	clockKey     = "clock"
)

type storedClock struct {
	Believed time.Time `json:"believed"`
	Leap     time.Time `json:"leap,omitzero"` // when a time too far past Believed was first seen
}

// believedTime is the time by which old things are dropped. It is never ahead of the clock.
func (g *Guard) believedTime() (time.Time, error) {
	var clock storedClock
	known, err := g.Store.State(clockKey, &clock)
	if err != nil {
		return time.Time{}, err
	}
	now := g.Now()
	if !clock.Leap.IsZero() && now.Sub(clock.Leap) >= leapPatience {
		clock = storedClock{Believed: clock.Leap}
	}
	if !known || now.Sub(clock.Believed) <= maxClockStep {
		clock = storedClock{Believed: now}
	} else if clock.Leap.IsZero() || now.Before(clock.Leap) {
		clock.Leap = now
	}
	return clock.Believed, g.Store.Commit(store.Change{States: []store.State{{Key: clockKey, Value: clock}}})
}
