package store

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/base/home"
)

// No state goes from one store to another. What is left of a move is in the folder:
// picket.db, and a note for each session that was last opened in PostgreSQL.

// notesFolder has a file for each such session, which holds the id of the database.
const notesFolder = "sessions-in-postgresql"

func noteName(session string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(session))) }

func (s *Store) notePath(session string) string {
	return filepath.Join(s.dir, notesFolder, noteName(session))
}

// KeptElsewhere reports whether a session was last opened in another store of this
// folder. Any of the keys shows that picket.db has seen the session.
func (s *Store) KeptElsewhere(session string, keys ...string) (bool, error) {
	if s.dir == "" {
		return false, nil
	}
	id, err := os.ReadFile(s.notePath(session))
	switch {
	case err == nil:
		return s.shared == nil || !bytes.Equal(id, s.shared.id), nil
	case !errors.Is(err, os.ErrNotExist):
		return false, cannotNote(err)
	case s.shared == nil:
		return false, nil
	}
	return fileHasAny(s.dir, keys)
}

func fileHasAny(dir string, keys []string) (bool, error) {
	if _, err := os.Stat(filepath.Join(dir, databaseFile)); errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	former, err := Open(dir)
	if err != nil {
		return false, err
	}
	defer former.Close()
	for _, key := range keys {
		if found, err := former.State(key, new(any)); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// Keep notes that a session is in this store from now on.
func (s *Store) Keep(session string) error {
	if s.dir == "" {
		return nil
	}
	path := s.notePath(session)
	id, err := os.ReadFile(path)
	noted := err == nil
	switch {
	case s.shared == nil && noted:
		return cannotNote(os.Remove(path))
	case s.shared == nil, noted && bytes.Equal(id, s.shared.id):
		return nil
	}
	if err := s.noteEarlierSessions(); err != nil {
		return err
	}
	return cannotNote(home.WriteFile(path, s.shared.id, 0o600))
}

// noteEarlierSessions makes the folder of notes, with those for the sessions from before schema 4.
func (s *Store) noteEarlierSessions() error {
	folder := filepath.Join(s.dir, notesFolder)
	if _, err := os.Stat(folder); err == nil {
		return nil
	}
	draft, err := os.MkdirTemp(s.dir, ".notes-")
	if err != nil {
		return cannotNote(err)
	}
	defer os.RemoveAll(draft)
	err = s.walk(rowsAfter, 0, func(r row) (bool, error) {
		if r.chain > 0 || !strings.Contains(r.entry, `"kind":"`+KindSession+`"`) {
			return r.chain == 0, nil
		}
		entry, err := r.decode()
		if err != nil {
			return false, err
		}
		return true, cannotNote(os.WriteFile(filepath.Join(draft, noteName(entry.Session)), s.shared.id, 0o600))
	})
	if err != nil {
		return err
	}
	if err := os.Rename(draft, folder); !errors.Is(err, os.ErrExist) {
		return cannotNote(err)
	}
	return nil
}

func cannotNote(err error) error {
	if err == nil {
		return nil
	}
	return hint.Errorf("cannot keep track of which store has a session: %w", err).
		With("free some disk space, or make the folder writable")
}
