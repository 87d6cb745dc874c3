package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"

	"picket/internal/base/hint"
)

const (
	databaseFile = "picket.db"
	maxPath      = 1000
	busyTimeout  = "busy_timeout(3000)"
	repairDamage = "the file is damaged: run `picket stop`, " +
		"then restore it from a backup or move it aside to start afresh"
)

// Open opens the SQLite store in dir, creating or migrating it as needed. A
// store that is damaged is reported, never replaced.
func Open(dir string) (*Store, error) {
	path := filepath.Join(dir, databaseFile)
	if len(path) > maxPath {
		return nil, hint.Errorf("the path of the journal is longer than the %d bytes that SQLite takes", maxPath).
			With("set PICKET_HOME to a shorter one")
	}
	if wasEmptied(path) {
		return nil, hint.Errorf("%s is empty, though a journal was kept in it", path).With("%s", repairDamage)
	}
	_, err := os.Stat(path)
	isNew := errors.Is(err, os.ErrNotExist)
	master, err := loadKey(dir, isNew, "restore it from a backup, or move it and picket.db aside to start afresh")
	if err != nil {
		return nil, err
	}
	pragmas := []string{busyTimeout, "secure_delete(on)"}
	// Creating the file first gives it, and the write-ahead log beside it, a private mode.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
		pragmas = append(pragmas, "auto_vacuum(full)") // free only while the file is empty; see [Store.rewrite]
	}
	options := url.Values{
		"_pragma": append(pragmas, "journal_mode(wal)", "synchronous(normal)", "journal_size_limit(8388608)"),
		"modeof":  {path},
	}
	query := strings.ReplaceAll(options.Encode(), "+", "%20") // to SQLite, + is no space
	name := url.URL{Scheme: "file", Path: path, RawQuery: query}
	file, err := os.Stat(path)
	if err != nil {
		return nil, hint.Errorf("cannot create the journal: %w", err).
			With("free some disk space, or make the folder writable")
	}
	defer os.Chmod(path+"-shm", 0o600) //nolint:errcheck // the driver gives it no mode; the folder is private anyway
	return start(&Store{name: path, dir: dir, file: file, master: master, db: &sqlite{source: name.String()}})
}

// OpenMemory returns a store that keeps nothing, for trying a policy out.
func OpenMemory() (*Store, error) {
	return start(&Store{name: "the store in memory", master: randomKey(), db: &sqlite{source: ":memory:"}})
}

// sqlite is one connection, which is lent to one user at a time.
type sqlite struct {
	mu         sync.Mutex
	source     string
	pool       *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	syncing    bool
}

func (d *sqlite) with(work func(conn) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.ready(); err != nil {
		return err
	}
	return work(d)
}

func (d *sqlite) ready() (err error) {
	if d.conn != nil {
		return d.setSyncing(false)
	}
	if d.pool, err = driver.Open(d.source); err != nil {
		return err
	}
	d.statements = map[string]*sql.Stmt{}
	d.conn, err = d.pool.Conn(context.Background())
	return err
}

func (d *sqlite) setSyncing(on bool) error {
	if on == d.syncing {
		return nil
	}
	level := "NORMAL"
	if on {
		level = "FULL"
	}
	// It takes effect when compiled, so it cannot be a prepared statement.
	err := d.define("PRAGMA synchronous = " + level)
	if err == nil {
		d.syncing = on
	}
	return err
}

func (d *sqlite) prepared(query string) (*sql.Stmt, error) {
	if statement, ok := d.statements[query]; ok {
		return statement, nil
	}
	statement, err := d.conn.PrepareContext(context.Background(), query)
	if err == nil {
		d.statements[query] = statement
	}
	return statement, err
}

func (d *sqlite) exec(query string, args ...any) (int64, error) {
	statement, err := d.prepared(query)
	if err != nil {
		return 0, err
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (d *sqlite) query(query string, args []any, visit func(scanner) error) error {
	statement, err := d.prepared(query)
	if err != nil {
		return err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	return eachRow(rows, visit)
}

func (d *sqlite) define(statements string) error {
	_, err := d.conn.ExecContext(context.Background(), statements)
	return err
}

func (d *sqlite) begin(tx transaction) error {
	err := d.setSyncing(tx.sync)
	if err == nil {
		_, err = d.exec("BEGIN IMMEDIATE")
	}
	return err
}

func (d *sqlite) snapshot() error { return d.define("BEGIN") }

func (d *sqlite) version() (version int, err error) {
	err = d.query("PRAGMA user_version", nil, func(row scanner) error { return row.Scan(&version) })
	return version, err
}

func (d *sqlite) setVersion(version int) error {
	return d.define(fmt.Sprintf("PRAGMA user_version = %d", version))
}

func (*sqlite) rowColumns() string { return "seq, time, entry, hash, 0, seq, NULL" }

func (*sqlite) stateKey(key string) string { return key }

func (*sqlite) dropExpired(c conn, table, _ string, before time.Time) error {
	_, err := c.exec("DELETE FROM "+table+" WHERE expires < ?", before.UnixMilli())
	return err
}

func (*sqlite) repair(err error) string {
	switch {
	case isTampered(err):
		return "run `picket stop`, then restore picket.db from a backup or move it aside to start afresh"
	case errors.Is(err, sqlite3.CORRUPT), errors.Is(err, sqlite3.NOTADB):
		return repairDamage
	case errors.Is(err, sqlite3.BUSY):
		return "another program has it locked: close that program"
	}
	return "check that the disk has space and that the file is writable"
}

func (d *sqlite) close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, statement := range d.statements {
		statement.Close()
	}
	if d.conn != nil {
		d.conn.Close()
	}
	if d.pool == nil {
		return nil
	}
	return d.pool.Close()
}
