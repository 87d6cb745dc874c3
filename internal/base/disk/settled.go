package disk

import "time"

// ClockTick covers the coarseness of file times, where they hold fractions of a second.
const ClockTick = 20 * time.Millisecond

// Settled reports whether any change after some moment would get a later time than
// a file's last one, which is in nanoseconds. Until then, an equal time proves nothing.
func Settled(changed int64, at time.Time) bool {
	tick := ClockTick
	if changed%int64(time.Second) == 0 {
		tick = 2 * time.Second // this file system keeps whole seconds
	}
	return at.UnixNano()-changed > int64(tick)
}

// IsFresh is true of a time that has not [Settled], but soon will. One that lies ahead is from another clock.
func IsFresh(changed int64, at time.Time) bool {
	return !Settled(changed, at) && changed < time.Now().Add(ClockTick).UnixNano()
}
