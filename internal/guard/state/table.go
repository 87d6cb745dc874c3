package state

import (
	"time"

	"picket/internal/store"
)

// Table is one kind of stored value, by id.
type Table[T any] struct {
	prefix string
	life   time.Duration // from the last write; zero for ever
}

// Get returns the zero value if there is none under the id.
func (t Table[T]) Get(db *store.Store, id string) (value T, found bool, err error) {
	found, err = db.State(t.Key(id), &value)
	return value, found, err
}

// Put returns the write that stores a value, for a [store.Change].
func (t Table[T]) Put(id string, value T, now time.Time) store.State {
	write := store.State{Key: t.Key(id), Value: value}
	if t.life > 0 {
		write.Expires = now.Add(t.life)
	}
	return write
}

// Update stores what change makes of a value, if it reports a change. No other
// writer comes between. It is for tables whose values never expire.
func (t Table[T]) Update(db *store.Store, id string, change func(T) (T, bool)) error {
	var value T
	return db.Update(t.Key(id), &value, func() (changed bool) {
		value, changed = change(value)
		return changed
	})
}

// Drop returns the write that removes a value, for a [store.Change].
func (t Table[T]) Drop(id string) store.State { return store.State{Key: t.Key(id)} }

// Key is the store's key for an id.
func (t Table[T]) Key(id string) string { return t.prefix + id }
