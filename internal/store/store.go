// Package store keeps the journal, session state, keys and tokens in SQLite or
// PostgreSQL. Start with [OpenChosen] and [Store.Commit]. A commit is atomic, and
// every journal entry is chained to the one before under a key, so
// [Store.Verify] finds any edit.
package store

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"picket/internal/base/hint"
)

// Store is safe for concurrent use, and several processes may share its database.
type Store struct {
	// Warn, if set before [Store.Maintain], is told when background work fails.
	Warn func(error)

	name     string      // for messages: the file's path, if it is a file
	file     os.FileInfo // what that path named when it was opened; else nil
	dir      string      // empty for a store in memory
	master   []byte
	chainKey []byte

	db     database
	shared *postgres // db, if it is that
	head   link      // of SQLite's chain; used only while its connection is held

	upkeep upkeep
}

const (
	keyFile = "key"
	keySize = 32
)

func start(s *Store) (*Store, error) {
	s.chainKey = s.Key("journal")
	s.upkeep.ctx, s.upkeep.cancel = context.WithCancel(context.Background())
	if err := s.use("open", s.migrate); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close ends the background work and releases the database.
func (s *Store) Close() error {
	s.upkeep.stop()
	return s.db.close()
}

// Check returns an error unless a commit could be made now, and the ends of every chain are sealed.
func (s *Store) Check() error {
	if s.shared == nil {
		return s.change(transaction{}, func(c conn) error {
			all, err := s.readChains(c)
			if err == nil {
				_, err = s.move(c, headAnchor, all[0].head, all[0].head)
			}
			return err
		})
	}
	err := s.use("read", func(c conn) error {
		_, err := s.readChains(c)
		return err
	})
	if err != nil {
		return err
	}
	return s.commitShared(nil, nil)
}

// Key derives this user's key for one purpose. It never changes.
func (s *Store) Key(purpose string) []byte {
	mac := hmac.New(sha256.New, s.master)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

func randomKey() []byte {
	key := make([]byte, keySize)
	rand.Read(key)
	return key
}

func loadKey(dir string, create bool, repair string) ([]byte, error) {
	path := filepath.Join(dir, keyFile)
	if create {
		if err := createKey(path); err != nil && !errors.Is(err, os.ErrExist) {
			return nil, hint.Errorf("cannot create the journal's key: %w", err).
				With("free some disk space, or make the folder writable")
		}
	}
	key, err := os.ReadFile(path)
	if err == nil && len(key) != keySize {
		err = fmt.Errorf("%s is damaged", path)
	}
	if err != nil {
		return nil, hint.Errorf("cannot read the journal's key: %w", err).With("%s", repair)
	}
	return key, nil
}

// createKey links a finished file into place, so that racing processes agree.
func createKey(path string) error {
	temp, err := os.CreateTemp(filepath.Dir(path), ".key-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(randomKey())
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Link(temp.Name(), path)
}

// failed gives a database error its repair.
func (s *Store) failed(verb string, err error) error {
	if err == nil || hint.Of(err) != "" {
		return err
	}
	if isTampered(err) {
		return &hint.Error{Err: err, Hint: s.db.repair(err)}
	}
	return hint.Errorf("cannot %s %s: %w", verb, s.name, err).With("%s", s.db.repair(err))
}
