package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"picket/internal/base/hint"
)

const (
	// patience bounds every exchange, so that a database that hangs is refused like one that is down.
	patience = 5 * time.Second
	// pause lets all who waited behind a failed attempt to connect fail at once.
	pause = time.Second
	// trustedFor is how long a connection is used without a ping, which keeps a
	// restart of the database from costing a request.
	trustedFor = time.Second
)

// OpenPostgres opens a store that any number of machines can share. Only its key
// is in dir. That is made with the tables, and every other machine needs a copy:
// the database alone can neither sign a receipt nor forge the journal.
func OpenPostgres(dir, address string) (*Store, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil || !isPlainURL(address) {
		return nil, hint.Errorf("%s is not a PostgreSQL URL, or names a file that cannot be read", URLVariable).
			With("write it like postgres://picket:PASSWORD@db.example.com/picket?sslmode=verify-full, " +
				"with the password percent-encoded")
	}
	name := fmt.Sprintf("the database %s on %s:%d", config.Database, config.Host, config.Port)
	s := &Store{name: name, db: &postgres{config: config}}
	copyKey := "copy the file `key` from the machine that set the database up to " + filepath.Join(dir, keyFile)
	err = s.use("open", func() error {
		version, err := s.db.version()
		if err == nil {
			s.master, err = loadKey(dir, version == 0, copyKey)
		}
		return err
	})
	if err != nil {
		s.Close()
		return nil, err
	}
	if s, err = start(s); err != nil {
		return nil, err
	}
	err = s.use("open", func() error {
		// One seal that fails is tampering, and is left for Verify to report.
		_, base := s.anchor(baseAnchor)
		_, head := s.anchor(headAnchor)
		if isTampered(base) && isTampered(head) {
			return hint.Errorf("%s was set up with another key", s.name).With("%s", copyKey)
		}
		return nil
	})
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// isPlainURL is false where a password with a stray / or # would be read as part of a name, and shown.
func isPlainURL(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Scheme != "" && !strings.Contains(parsed.Path+parsed.Fragment, "@")
}

type postgres struct {
	config  *pgx.ConnConfig
	conn    *pgx.Conn
	used    time.Time // when it was last asked for, or failed to connect
	refusal error     // of the latest attempt to connect
	closed  bool
}

func exchange() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), patience)
}

func (d *postgres) ready() error {
	switch {
	case d.closed:
		return errors.New("the store is closed")
	case d.refusal != nil && time.Since(d.used) < pause:
		return d.refusal
	}
	if d.conn != nil && time.Since(d.used) > trustedFor {
		_ = d.define("-- ping") // a failure closes the connection
	}
	if d.conn == nil || d.conn.IsClosed() {
		ctx, cancel := exchange()
		defer cancel()
		d.conn, d.refusal = pgx.ConnectConfig(ctx, d.config)
	}
	d.used = time.Now()
	return d.refusal
}

// numbered turns each ? into $1, $2 and so on.
func numbered(query string) string {
	for n := 1; strings.Contains(query, "?"); n++ {
		query = strings.Replace(query, "?", fmt.Sprint("$", n), 1)
	}
	return query
}

func (d *postgres) exec(query string, args ...any) (int64, error) {
	ctx, cancel := exchange()
	defer cancel()
	tag, err := d.conn.Exec(ctx, numbered(query), args...)
	return tag.RowsAffected(), err
}

func (d *postgres) query(query string, args []any, visit func(scanner) error) error {
	ctx, cancel := exchange()
	defer cancel()
	rows, err := d.conn.Query(ctx, numbered(query), args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	return eachRow(rows, visit)
}

func (d *postgres) define(statements string) error {
	dialect := strings.NewReplacer("INTEGER", "BIGINT", "BLOB", "BYTEA", " WITHOUT ROWID", "")
	_, err := d.exec(dialect.Replace(statements))
	return err
}

// begin takes a lock that stands for the schema. The server ends a transaction
// that stalls, so that a frozen replica holds the others up for less than their patience.
func (d *postgres) begin(bool) error {
	_, err := d.exec(`BEGIN ISOLATION LEVEL READ COMMITTED;
		SET LOCAL idle_in_transaction_session_timeout = '4s';
		SELECT pg_advisory_xact_lock(hashtext('picket'), hashtext(current_schema()))`)
	return err
}

func (d *postgres) snapshot() error {
	return d.define("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
}

func (d *postgres) version() (version int, err error) {
	read := func(row scanner) error { return row.Scan(&version) }
	// Asking for a table that is not there would end the transaction.
	const count = "SELECT count(*) FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'schema_version'"
	err = d.query(count, nil, read)
	if err == nil && version > 0 {
		err = d.query("SELECT version FROM schema_version", nil, read)
	}
	return version, err
}

func (d *postgres) setVersion(version int) error {
	return d.define(fmt.Sprintf(`CREATE TABLE IF NOT EXISTS schema_version (version INTEGER NOT NULL);
		DELETE FROM schema_version; INSERT INTO schema_version VALUES (%d)`, version))
}

// stateKey hashes, since text cannot hold every byte, nor an index every length.
func (*postgres) stateKey(key string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(key))) }

func (*postgres) repair(err error) string {
	if isTampered(err) {
		return "restore the database from a backup, or name an empty one to start afresh"
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && strings.HasPrefix(refusal.Code, "42") {
		return "give Picket a database or schema of its own, in which its role may create tables"
	}
	return "check that the database runs and has space, and that " + URLVariable + " is right"
}

func (d *postgres) close() error {
	d.closed = true
	if d.conn == nil {
		return nil
	}
	ctx, cancel := exchange()
	defer cancel()
	return d.conn.Close(ctx)
}
