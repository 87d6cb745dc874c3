package store

import (
	"os"
	"path/filepath"
	"strings"

	"picket/internal/base/disk"
	"picket/internal/base/hint"
	"picket/internal/base/home"
)

// URLVariable names the variable that holds a PostgreSQL URL. It is no flag and
// no key of the policy, since it may hold a password.
const URLVariable = "PICKET_DATABASE_URL"

// postgresMark is the file that says that a folder's state is in PostgreSQL.
const postgresMark = "uses-postgresql"

// OpenChosen opens the PostgreSQL store that [URLVariable] names, or else the
// SQLite one, unless [Store.Bind] has ruled that out.
func OpenChosen(dir string) (*Store, error) {
	if address := strings.TrimSpace(os.Getenv(URLVariable)); address != "" {
		return OpenPostgres(dir, address)
	}
	mark := filepath.Join(dir, postgresMark)
	if _, err := os.Lstat(mark); err == nil {
		return nil, hint.Errorf("this Picket keeps its state in PostgreSQL, and %s is not set", URLVariable).
			With("keep `picket serve` running with it set, and set it for other commands too; "+
				"to give up that state, run `picket stop` and remove %s", mark)
	}
	return Open(dir)
}

// IsStillChosen reports whether [OpenChosen] would open this very store again.
func (s *Store) IsStillChosen() bool {
	if s.InPostgres() {
		return true
	}
	isWhole := s.checkInPlace() == nil && !wasEmptied(s.name) && disk.Exists(filepath.Join(s.dir, keyFile))
	return isWhole && !disk.Exists(filepath.Join(s.dir, postgresMark))
}

// OpenOwn opens the SQLite store in dir whatever [URLVariable] says, unless
// [Store.Bind] has ruled that out.
func OpenOwn(dir string) (*Store, error) {
	if _, err := os.Lstat(filepath.Join(dir, postgresMark)); err == nil {
		return OpenChosen(dir)
	}
	return Open(dir)
}

// InPostgres reports whether the store is one that only [URLVariable] leads to.
func (s *Store) InPostgres() bool { return s.shared != nil }

// Bind notes in dir that its sessions are kept in this store. Otherwise a daemon
// that starts without [URLVariable] would open SQLite, and take them all for new.
func (s *Store) Bind(dir string) error {
	if !s.InPostgres() {
		return nil
	}
	if err := s.noteEarlierSessions(); err != nil {
		return err
	}
	mark := filepath.Join(dir, postgresMark)
	if _, err := os.Lstat(mark); err == nil {
		return nil
	}
	if err := home.WriteFile(mark, nil, 0o600); err != nil {
		return hint.Errorf("cannot note that the state is in PostgreSQL: %w", err).
			With("free some disk space, or make the folder writable")
	}
	return nil
}
