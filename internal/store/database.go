package store

import "database/sql"

// database is what differs between SQLite and PostgreSQL. Each is one
// connection, used under the store's lock. Statements take ? for an argument.
type database interface {
	// ready is called before each operation, and never inside a transaction.
	ready() error
	// exec returns the number of rows changed.
	exec(query string, args ...any) (int64, error)
	query(query string, args []any, visit func(scanner) error) error
	// define runs statements of the schema, written with SQLite's types.
	define(statements string) error
	// begin starts a transaction that no other writer overlaps.
	begin(sync bool) error
	// snapshot starts a transaction that reads one state while others write.
	snapshot() error
	version() (int, error)
	setVersion(int) error
	// stateKey is the form in which a key of any length and bytes is stored.
	stateKey(key string) string
	// repair says what a person can do about an error.
	repair(err error) string
	close() error
}

type scanner interface{ Scan(into ...any) error }

// use runs one operation, and gives its error a repair.
func (s *Store) use(verb string, work func() error) error {
	if cancel := s.upkeep.giveWay.Load(); cancel != nil {
		(*cancel)()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.db.ready()
	if err == nil {
		err = work()
	}
	return s.failed(verb, err)
}

// scan reads one row, or returns [sql.ErrNoRows].
func (s *Store) scan(query string, args []any, into ...any) error {
	found := false
	err := s.db.query(query, args, func(row scanner) error {
		found = true
		return row.Scan(into...)
	})
	if err == nil && !found {
		return sql.ErrNoRows
	}
	return err
}

// transact runs work under the database's write lock.
func (s *Store) transact(sync bool, work func() error) error {
	err := s.db.begin(sync)
	if err == nil {
		err = work()
	}
	if err == nil {
		_, err = s.db.exec("COMMIT")
	}
	if err != nil {
		s.rollBack()
	}
	return err
}

func (s *Store) rollBack() {
	_, _ = s.db.exec("ROLLBACK") // fails only where the transaction has ended already
}

// write runs one statement, and reports whether it changed a row.
func (s *Store) write(query string, args ...any) (bool, error) {
	var changed int64
	err := s.use("write", func() (err error) {
		changed, err = s.db.exec(query, args...)
		return err
	})
	return err == nil && changed > 0, err
}

type cursor interface {
	scanner
	Next() bool
	Err() error
}

func eachRow(rows cursor, visit func(scanner) error) error {
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
