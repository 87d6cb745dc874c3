package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"picket/internal/strictjson"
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
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkInPlace(); err != nil {
		return err
	}
	if change.Sync {
		// These take effect when compiled, so they cannot be prepared statements.
		if _, err := s.conn.ExecContext(context.Background(), "PRAGMA synchronous = FULL"); err != nil {
			return s.failed("write", err)
		}
		defer s.conn.ExecContext(context.Background(), "PRAGMA synchronous = NORMAL") //nolint:errcheck // staying at FULL is only slower
	}
	err := s.transact(func() error {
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
	return s.failed("write", err)
}

func (s *Store) put(state State) error {
	if state.Value == nil {
		_, err := s.exec("DELETE FROM state WHERE key = ?", state.Key)
		return err
	}
	value, err := strictjson.Marshal(state.Value)
	if err != nil {
		return err
	}
	expires := sql.NullInt64{Int64: state.Expires.UnixMilli(), Valid: !state.Expires.IsZero()}
	_, err = s.exec("INSERT INTO state VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires = excluded.expires", state.Key, value, expires)
	return err
}

// State decodes the value under key into target, and reports whether there is one.
func (s *Store) State(key string, target any) (bool, error) {
	s.mu.Lock()
	var value []byte
	err := s.scan("SELECT value FROM state WHERE key = ?", []any{key}, &value)
	s.mu.Unlock()
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	if err == nil {
		err = strictjson.Unmarshal(value, target)
	}
	return err == nil, s.failed("read", err)
}
