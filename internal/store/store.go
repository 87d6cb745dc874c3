// Package store keeps the journal and session state in SQLite. Start with
// [Open] and [Store.Commit]. A commit is atomic, and every journal entry is
// chained to the one before under a key, so [Store.Verify] finds any edit.
package store

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"

	"picket/internal/hint"
)

// Store is safe for concurrent use, and several processes may share its file.
type Store struct {
	path     string
	file     os.FileInfo // what path named when it was opened; nil in memory
	master   []byte
	chainKey []byte

	mu         sync.Mutex
	db         *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	head       link
}

const keySize = 32

// Open opens the store in dir, creating or migrating it as needed. A store that
// is damaged is reported, never replaced.
func Open(dir string) (*Store, error) {
	path := filepath.Join(dir, "picket.db")
	_, err := os.Stat(path)
	master, err := loadKey(filepath.Join(dir, "key"), errors.Is(err, os.ErrNotExist))
	if err != nil {
		return nil, err
	}
	// Creating the file first gives it, and the write-ahead log beside it, a private mode.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	}
	name := url.URL{Scheme: "file", Path: path, RawQuery: url.Values{
		"_pragma": {"busy_timeout(3000)", "journal_mode(wal)", "synchronous(normal)", "journal_size_limit(8388608)"},
		"modeof":  {path},
	}.Encode()}
	file, err := os.Stat(path)
	if err != nil {
		return nil, hint.Errorf("cannot create the journal: %w", err).With("free some disk space, or make the folder writable")
	}
	defer os.Chmod(path+"-shm", 0o600) //nolint:errcheck // the driver gives it no mode; the folder is private anyway
	return open(&Store{path: path, file: file, master: master}, name.String())
}

// OpenMemory returns a store that keeps nothing, for trying a policy out.
func OpenMemory() (*Store, error) {
	return open(&Store{path: "the store in memory", master: randomKey()}, ":memory:")
}

func open(s *Store, name string) (*Store, error) {
	s.statements, s.chainKey = map[string]*sql.Stmt{}, s.Key("journal")
	var err error
	if s.db, err = driver.Open(name); err != nil {
		return nil, s.failed("open", err)
	}
	if s.conn, err = s.db.Conn(context.Background()); err == nil {
		err = s.migrate()
	}
	if err != nil {
		s.Close()
		return nil, s.failed("open", err)
	}
	return s, nil
}

// Close releases the file.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, statement := range s.statements {
		statement.Close()
	}
	if s.conn != nil {
		s.conn.Close()
	}
	return s.db.Close()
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

func loadKey(path string, create bool) ([]byte, error) {
	if create {
		if err := createKey(path); err != nil && !errors.Is(err, os.ErrExist) {
			return nil, hint.Errorf("cannot create the journal's key: %w", err).With("free some disk space, or make the folder writable")
		}
	}
	key, err := os.ReadFile(path)
	if err == nil && len(key) != keySize {
		err = fmt.Errorf("%s is damaged", path)
	}
	if err != nil {
		return nil, hint.Errorf("cannot read the journal's key: %w", err).With("restore it from a backup, or move it and picket.db aside to start afresh")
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
	repair := "check that the disk has space and that the file is writable"
	switch {
	case errors.Is(err, sqlite3.CORRUPT), errors.Is(err, sqlite3.NOTADB):
		repair = "the file is damaged: run `picket stop`, then restore it from a backup or move it aside to start afresh"
	case errors.Is(err, sqlite3.BUSY):
		repair = "another program has it locked: close that program"
	}
	return hint.Errorf("cannot %s %s: %w", verb, s.path, err).With("%s", repair)
}

// prepared returns the statement for query. The caller holds s.mu.
func (s *Store) prepared(query string) (*sql.Stmt, error) {
	if statement, ok := s.statements[query]; ok {
		return statement, nil
	}
	statement, err := s.conn.PrepareContext(context.Background(), query)
	if err == nil {
		s.statements[query] = statement
	}
	return statement, err
}

// exec returns the number of rows changed.
func (s *Store) exec(query string, args ...any) (int64, error) {
	statement, err := s.prepared(query)
	if err != nil {
		return 0, err
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// scan reads one row, or returns [sql.ErrNoRows].
func (s *Store) scan(query string, args []any, into ...any) error {
	statement, err := s.prepared(query)
	if err != nil {
		return err
	}
	return statement.QueryRow(args...).Scan(into...)
}

// transact runs work under the write lock.
func (s *Store) transact(work func() error) error {
	if _, err := s.exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	err := work()
	if err == nil {
		_, err = s.exec("COMMIT")
	}
	if err != nil {
		_, _ = s.exec("ROLLBACK") // fails only where SQLite has already rolled back
	}
	return err
}
