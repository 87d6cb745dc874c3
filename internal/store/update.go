package store

import "picket/internal/base/strictjson"

// Update decodes the value under key into target, if there is one, and stores
// target if change reports that it has changed it. No other Update comes between.
func (s *Store) Update(key string, target any, change func() bool) error {
	return s.change(transaction{lock: s.db.stateKey(key)}, func(c conn) error {
		value, err := s.stored(c, key)
		if err == nil && value != nil {
			err = strictjson.Unmarshal(value, target)
		}
		if err != nil || !change() {
			return err
		}
		return s.put(c, State{Key: key, Value: target})
	})
}
