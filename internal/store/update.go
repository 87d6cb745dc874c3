package store

import (
	"database/sql"
	"errors"

	"picket/internal/base/strictjson"
)

// Update decodes the value under key into target, if there is one, and stores
// target if change reports that it has changed it. No other writer comes between.
func (s *Store) Update(key string, target any, change func() bool) error {
	return s.change(false, func() error {
		var value []byte
		err := s.scan("SELECT value FROM state WHERE key = ?", []any{s.db.stateKey(key)}, &value)
		if err == nil {
			err = strictjson.Unmarshal(value, target)
		}
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		if !change() {
			return nil
		}
		return s.put(State{Key: key, Value: target})
	})
}
