package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

// pgConn is a connection on loan from the pool.
type pgConn struct {
	db      *postgres
	conn    *pgx.Conn
	changed int64 // by the last statement
}

const (
	beginWriting = "BEGIN ISOLATION LEVEL READ COMMITTED"
	beginReading = "BEGIN ISOLATION LEVEL REPEATABLE READ"
)

func exchange() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), patience)
}

// registerArgumentTypes names the types, besides string, that statements take. Picket is built
// without pgx's own list (the tag nopgxregisterdefaulttypes), which would link code for every type.
func registerArgumentTypes(_ context.Context, c *pgx.Conn) error {
	types := c.TypeMap()
	types.RegisterDefaultPgType(0, "int8")
	types.RegisterDefaultPgType(int64(0), "int8")
	types.RegisterDefaultPgType([]byte{}, "bytea")
	types.RegisterDefaultPgType([]int64{}, "_int8")
	types.RegisterDefaultPgType([]string{}, "_text")
	types.RegisterDefaultPgType([][]byte{}, "_bytea")
	return nil
}

// numbered turns each ? into $1, $2 and so on.
func numbered(query string) string {
	for n := 1; strings.Contains(query, "?"); n++ {
		query = strings.Replace(query, "?", "$"+strconv.Itoa(n), 1)
	}
	return query
}

// send runs statements in one round trip. Outside a transaction they make up one, or begin one.
func (c *pgConn) send(statements ...statement) error {
	if c.conn.PgConn().TxStatus() == 'I' {
		first := 0
		if strings.HasPrefix(statements[0].query, "BEGIN") {
			first = 1
		}
		statements = slices.Concat(statements[:first], []statement{c.prelude()}, statements[first:])
	}
	var batch pgx.Batch
	for _, s := range statements {
		batch.Queue(numbered(s.query), s.args...).Query(func(rows pgx.Rows) error {
			var err error
			if s.visit != nil {
				err = eachRow(rows, s.visit)
			}
			rows.Close()
			c.changed = rows.CommandTag().RowsAffected()
			return err
		})
	}
	ctx, cancel := exchange()
	defer cancel()
	return c.conn.SendBatch(ctx, &batch).Close()
}

// prelude starts every transaction. The server is to end one that stalls, so that a frozen
// replica keeps no lock. A demoted server is not even read, as it may not know of a revoked token.
func (c *pgConn) prelude() statement {
	const settings = `SELECT current_setting('transaction_read_only') = 'on',
		set_config('idle_in_transaction_session_timeout', '4s', true),
		set_config('search_path', coalesce(nullif(?, ''), current_setting('search_path')), true)`
	check := func(row scanner) error {
		var readOnly bool
		err := row.Scan(&readOnly, nil, nil)
		if readOnly && c.db.mustBeWriter {
			return errReadOnly
		}
		return err
	}
	return statement{query: settings, args: []any{c.db.searchPath}, visit: check}
}

func (c *pgConn) exec(query string, args ...any) (int64, error) {
	err := c.send(statement{query: query, args: args})
	return c.changed, err
}

func (c *pgConn) query(query string, args []any, visit func(scanner) error) error {
	return c.send(statement{query, args, visit})
}

// define must be called in a transaction, which has the search path.
func (c *pgConn) define(statements string) error {
	dialect := strings.NewReplacer("INTEGER", "BIGINT", "BLOB", "BYTEA", " WITHOUT ROWID", "")
	ctx, cancel := exchange()
	defer cancel()
	return c.conn.PgConn().Exec(ctx, dialect.Replace(statements)).Close()
}

func (c *pgConn) begin(tx transaction) error {
	const lockID = "(hashtext(?), hashtext(current_schema()))"
	begin := statement{query: beginWriting}
	if tx.lock == "" {
		return c.send(begin)
	}
	if !tx.giveWay {
		return c.send(begin, statement{query: "SELECT pg_advisory_xact_lock" + lockID, args: []any{tx.lock}})
	}
	var locked bool
	read := func(row scanner) error { return row.Scan(&locked) }
	err := c.send(begin, statement{"SELECT pg_try_advisory_xact_lock" + lockID, []any{tx.lock}, read})
	if err == nil && !locked {
		return ErrBusy
	}
	return err
}

func (c *pgConn) snapshot() error { return c.send(statement{query: beginReading}) }

func (c *pgConn) version() (version int, err error) {
	// Asking for a table that is not there would end the transaction.
	const count = "SELECT count(*) FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'schema_version'"
	err = scanRow(c, count, nil, &version)
	if err == nil && version > 0 {
		err = scanRow(c, "SELECT version FROM schema_version", nil, &version)
	}
	return version, err
}

func (c *pgConn) setVersion(version int) error {
	return c.define(fmt.Sprintf(`CREATE TABLE IF NOT EXISTS schema_version (version INTEGER NOT NULL);
		DELETE FROM schema_version; INSERT INTO schema_version VALUES (%d)`, version))
}
