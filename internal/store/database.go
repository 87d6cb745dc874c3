package store

import (
	"database/sql"
	"time"
)

// database is what differs between SQLite and PostgreSQL.
type database interface {
	// with lends work a connection. Work may be run again if it has written nothing.
	with(work func(conn) error) error
	// rowColumns selects the fields of a [row].
	rowColumns() string
	// stateKey is the form in which a key of any length and bytes is stored.
	stateKey(key string) string
	// dropExpired removes the rows of a table that expired before a time.
	dropExpired(c conn, table, key string, before time.Time) error
	// repair says what a person can do about an error.
	repair(err error) string
	close() error
}

// conn is one connection. Statements take ? for an argument.
type conn interface {
	// exec returns the number of rows changed.
	exec(query string, args ...any) (int64, error)
	query(query string, args []any, visit func(scanner) error) error
	// define runs statements of the schema, written with SQLite's types.
	define(statements string) error
	begin(transaction) error
	// snapshot starts a transaction that reads one state while others write.
	snapshot() error
	version() (int, error)
	setVersion(int) error
}

// transaction describes one that writes. SQLite has one writer at a time, and so needs no lock.
type transaction struct {
	sync    bool   // wait for the disk, as PostgreSQL always does
	lock    string // no two transactions with one lock overlap; empty for none
	giveWay bool   // fail with [ErrBusy] rather than wait for the lock
}

type scanner interface{ Scan(into ...any) error }

// use runs one operation, and gives its error a repair.
func (s *Store) use(verb string, work func(conn) error) error {
	if cancel := s.upkeep.giveWay.Load(); cancel != nil {
		(*cancel)()
	}
	return s.failed(verb, s.db.with(work))
}

// change is one operation that writes in a transaction.
func (s *Store) change(tx transaction, work func(conn) error) error {
	return s.use("write", func(c conn) error {
		if err := s.checkInPlace(); err != nil {
			return err
		}
		return transact(c, tx, work)
	})
}

// write runs one statement, and reports whether it changed a row.
func (s *Store) write(query string, args ...any) (bool, error) {
	var changed int64
	err := s.use("write", func(c conn) (err error) {
		changed, err = c.exec(query, args...)
		return err
	})
	return err == nil && changed > 0, err
}

// scanRow reads one row, or returns [sql.ErrNoRows].
func scanRow(c conn, query string, args []any, into ...any) error {
	found := false
	err := c.query(query, args, func(row scanner) error {
		found = true
		return row.Scan(into...)
	})
	if err == nil && !found {
		return sql.ErrNoRows
	}
	return err
}

func transact(c conn, tx transaction, work func(conn) error) error {
	err := c.begin(tx)
	if err == nil {
		err = work(c)
	}
	if err == nil {
		_, err = c.exec("COMMIT")
	}
	if err != nil {
		rollBack(c)
	}
	return err
}

// inSnapshot runs work on one state of the database.
func (s *Store) inSnapshot(work func(conn) error) error {
	return s.use("read", func(c conn) error {
		defer rollBack(c)
		if err := c.snapshot(); err != nil {
			return err
		}
		return work(c)
	})
}

func rollBack(c conn) {
	_, _ = c.exec("ROLLBACK") // fails only where the transaction has ended already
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
