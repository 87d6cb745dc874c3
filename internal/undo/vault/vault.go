// Package vault is one project's checkpoints on disk: contents, the folders as they were
// last seen, and the log of changes. Start with [New]. Names and contents are encrypted.
// What is written counts only after [Vault.Commit], and then survives a crash.
package vault

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/ncruces/go-sqlite3"

	"picket/internal/base/hint"
)

// Version is that of the format.
const Version = 1

// The exclusive lock spares the shared-memory file, and the cache is small since a daemon has many projects.
const settings = `
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA journal_size_limit = 4194304;
PRAGMA cache_size = -256;`

const schema = `
CREATE TABLE chunks (id BLOB NOT NULL UNIQUE, sealed BLOB NOT NULL);
CREATE TABLE folders (id BLOB NOT NULL UNIQUE, entries INTEGER NOT NULL, bytes INTEGER NOT NULL, sealed BLOB NOT NULL);
CREATE TABLE steps (id INTEGER PRIMARY KEY AUTOINCREMENT, sealed BLOB NOT NULL);
CREATE TABLE changes (position INTEGER PRIMARY KEY, step INTEGER NOT NULL, sealed BLOB NOT NULL);
CREATE INDEX changes_by_step ON changes (step);`

// Vault is for one goroutine at a time. It opens its file when it needs to.
type Vault struct {
	path   string
	sealer sealer

	conn        *sqlite3.Conn
	statements  map[string]*sqlite3.Stmt
	totals      *Totals // nil until they are needed
	uncommitted int64   // bytes
}

// New touches no file.
func New(path string, key []byte) (*Vault, error) {
	sealer, err := newSealer(key)
	return &Vault{path: path, sealer: sealer}, err
}

func (v *Vault) open() (err error) {
	if v.conn != nil {
		return nil
	}
	// Not the folders above, which are gone if Picket's state is being removed.
	if err := os.Mkdir(filepath.Dir(v.path), 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	if v.conn, err = sqlite3.OpenFlags(v.path, sqlite3.OPEN_READWRITE|sqlite3.OPEN_CREATE); err != nil {
		return err
	}
	v.statements = map[string]*sqlite3.Stmt{}
	if err = v.prepareFile(); err != nil {
		v.Close()
	}
	return err
}

func (v *Vault) prepareFile() error {
	if err := errors.Join(os.Chmod(v.path, 0o600), v.conn.Exec(settings)); err != nil {
		return err
	}
	version, err := v.number("PRAGMA user_version")
	switch {
	case err != nil:
		return err
	case version == 0:
		return v.conn.Exec(fmt.Sprintf("BEGIN; %s PRAGMA user_version = %d; COMMIT", schema, Version))
	case version != Version:
		return hint.Errorf("%s has format %d, and this Picket knows only %d", v.path, version, Version).
			With("upgrade Picket")
	}
	return nil
}

// Close drops what is not committed, and frees the memory. The vault can be used again.
func (v *Vault) Close() {
	if v.conn == nil {
		return
	}
	for _, statement := range v.statements {
		statement.Close()
	}
	v.conn.Close()
	*v = Vault{path: v.path, sealer: v.sealer}
}

// explain adds the repair.
func (v *Vault) explain(err error) error {
	damaged := errors.Is(err, errDamaged) || errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB)
	switch {
	case err == nil || hint.Of(err) != "":
		return err
	case damaged:
		return hint.Errorf("the checkpoints are damaged: %w", err).
			With("run `picket stop`, and move %s away to start afresh", v.path)
	}
	return hint.Errorf("cannot use the checkpoints: %w", err).
		With("see that %s can be written, and that its disk has room", filepath.Dir(v.path))
}

// query calls visit for each row. The arguments are numbers or bytes.
func (v *Vault) query(sql string, visit func(row *sqlite3.Stmt) error, args ...any) (err error) {
	defer func() { err = v.explain(err) }()
	statement, err := v.prepare(sql)
	if err != nil {
		return err
	}
	defer func() {
		_ = statement.Reset() // it only repeats the step's error
		_ = statement.ClearBindings()
	}()
	for i, arg := range args {
		if number, ok := arg.(int64); ok {
			err = statement.BindInt64(i+1, number)
		} else {
			err = statement.BindBlob(i+1, arg.([]byte))
		}
		if err != nil {
			return err
		}
	}
	for statement.Step() {
		if err := visit(statement); err != nil {
			return err
		}
	}
	return statement.Err()
}

func (v *Vault) prepare(sql string) (*sqlite3.Stmt, error) {
	if err := v.open(); err != nil {
		return nil, err
	}
	if statement, ok := v.statements[sql]; ok {
		return statement, nil
	}
	statement, _, err := v.conn.Prepare(sql)
	if err == nil {
		v.statements[sql] = statement
	}
	return statement, err
}

func (v *Vault) run(sql string, args ...any) error {
	return v.query(sql, func(*sqlite3.Stmt) error { return nil }, args...)
}

func (v *Vault) number(sql string, args ...any) (number int64, err error) {
	err = v.query(sql, func(row *sqlite3.Stmt) error {
		number = row.ColumnInt64(0)
		return nil
	}, args...)
	return number, err
}

func (v *Vault) inTransaction() bool { return v.conn != nil && !v.conn.GetAutocommit() }

// write starts a transaction if there is none. After an error the caller must [Vault.Close].
func (v *Vault) write(sql string, args ...any) error {
	if !v.inTransaction() {
		if err := v.run("BEGIN"); err != nil {
			return err
		}
	}
	for _, arg := range args {
		if data, ok := arg.([]byte); ok {
			v.uncommitted += int64(len(data))
		}
	}
	return v.run(sql, args...)
}

// Uncommitted is about how many bytes wait for [Vault.Commit].
func (v *Vault) Uncommitted() int64 { return v.uncommitted }

// Commit makes all that was written since the last one count, at once.
func (v *Vault) Commit() error {
	if !v.inTransaction() {
		return nil
	}
	v.uncommitted = 0
	return v.run("COMMIT")
}

// Sync commits so that it survives a power cut too.
func (v *Vault) Sync() error {
	if err := v.Commit(); err != nil {
		return err
	}
	return v.run("PRAGMA wal_checkpoint(TRUNCATE)")
}

// Size is how many bytes the vault takes, with what is not committed.
func (v *Vault) Size() (int64, error) {
	pages, err := v.number("PRAGMA page_count")
	if err != nil {
		return 0, err
	}
	pageSize, err := v.number("PRAGMA page_size")
	return pages * pageSize, err
}

// IsOpen reports whether the vault has been used since it was made or closed.
func (v *Vault) IsOpen() bool { return v.conn != nil }
