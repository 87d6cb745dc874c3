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

// Commit writes the change.
func (s *Store) Commit(change Change) error {
	return s.change(change.Sync, func() error {
		for _, state := range change.States {
			if err := s.put(state); err != nil {
				return err
			}
		}
		for _, entry := range change.Entries {
			if err := s.append(entry); err != nil {
				return err
			}
		}
		return nil
	})
}

// change is one transaction that writes.
func (s *Store) change(sync bool, work func() error) error {
	return s.use("write", func() error {
		if err := s.checkInPlace(); err != nil {
			return err
		}
		return s.transact(sync, work)
	})
}

func (s *Store) put(state State) error {
	if state.Value == nil {
		_, err := s.db.exec("DELETE FROM state WHERE key = ?", s.db.stateKey(state.Key))
		return err
	}
	value, err := strictjson.Marshal(state.Value)
	if err != nil {
		return err
	}
	expires := sql.NullInt64{Int64: state.Expires.UnixMilli(), Valid: !state.Expires.IsZero()}
	const upsert = "INSERT INTO state VALUES (?, ?, ?) " +
		"ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires = excluded.expires"
	_, err = s.db.exec(upsert, s.db.stateKey(state.Key), value, expires)
	return err
}

// State decodes the value under key into target, and reports whether there is one.
func (s *Store) State(key string, target any) (bool, error) {
	var value []byte
	err := s.use("read", func() error {
		return s.scan("SELECT value FROM state WHERE key = ?", []any{s.db.stateKey(key)}, &value)
	})
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	if err == nil {
		err = strictjson.Unmarshal(value, target)
	}
	return err == nil, s.failed("read", err)
}
