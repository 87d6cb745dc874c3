package store

import (
	"database/sql"
	"errors"
	"time"

	"picket/internal/base/strictjson"
)

// Change is written wholly or not at all.
type Change struct {
	Entries []Entry
	States  []State
	// Sync waits for the disk, so that the change survives a power cut as well
	// as a crash. Set it for approvals and for anything that tightens a session.
	Sync bool
}

// State is a keyed value that outlives the daemon.
type State struct {
	Key     string
	Value   any       // stored as JSON; nil deletes the key
	Expires time.Time // when [Store.Prune] may drop it; zero for never
}

// A statement is SQL with its arguments.
type statement struct {
	query string
	args  []any
	visit func(scanner) error // for each row of the answer, if set
}

// Commit writes the change.
func (s *Store) Commit(change Change) error {
	rows, err := rowsOf(change.Entries...)
	if err != nil {
		return s.failed("write", err)
	}
	if s.shared != nil {
		return s.commitShared(rows, change.States)
	}
	return s.change(transaction{sync: change.Sync}, func(c conn) error {
		for _, state := range change.States {
			if err := s.put(c, state); err != nil {
				return err
			}
		}
		return s.append(c, rows)
	})
}

func (s *Store) put(c conn, state State) error {
	write, err := s.putting(state)
	if err == nil {
		_, err = c.exec(write.query, write.args...)
	}
	return err
}

func (s *Store) putting(state State) (statement, error) {
	key := s.db.stateKey(state.Key)
	if state.Value == nil {
		return statement{query: "DELETE FROM state WHERE key = ?", args: []any{key}}, nil
	}
	value, err := strictjson.Marshal(state.Value)
	expires := sql.NullInt64{Int64: state.Expires.UnixMilli(), Valid: !state.Expires.IsZero()}
	const upsert = "INSERT INTO state VALUES (?, ?, ?) " +
		"ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires = excluded.expires"
	return statement{query: upsert, args: []any{key, value, expires}}, err
}

// State decodes the value under key into target, and reports whether there is one.
func (s *Store) State(key string, target any) (bool, error) {
	var value []byte
	err := s.use("read", func(c conn) (err error) {
		value, err = s.stored(c, key)
		return err
	})
	if err != nil || value == nil {
		return false, err
	}
	err = strictjson.Unmarshal(value, target)
	return err == nil, s.failed("read", err)
}

// stored returns nil if there is no value under key.
func (s *Store) stored(c conn, key string) ([]byte, error) {
	var value []byte
	err := scanRow(c, "SELECT value FROM state WHERE key = ?", []any{s.db.stateKey(key)}, &value)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if value == nil {
		value = []byte{} // an emptied value is damage, and not absence
	}
	return value, err
}
