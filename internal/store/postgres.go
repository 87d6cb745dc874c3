package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"picket/internal/base/hint"
)

const (
	// patience bounds every exchange, so that a database that hangs is refused like one that is down.
	patience = 5 * time.Second
	// hostPatience leaves time to try the next host of a URL.
	hostPatience = 3 * time.Second
	// poolSize is one connection for each batcher, and as many for all else.
	poolSize = 8
)

// postgres keeps nothing in a connection from one transaction to the next, so it works through a pooler.
type postgres struct {
	pool         *pgxpool.Pool
	searchPath   string // empty for the role's own
	mustBeWriter bool
	id           []byte // tells this database from any other

	lastChain atomic.Int64
	commits   batcher[[]row, struct{}]
	tokens    batcher[string, []Token]
	keys      batcher[struct{}, []ReceiptKey]
	spending  batcher[spentReceipt, []bool]
}

// OpenPostgres opens a store that any number of machines can share. Only its key
// is in dir. That is made with the tables, and every other machine needs a copy:
// the database alone can neither sign a receipt nor forge the journal.
func OpenPostgres(dir, address string) (*Store, error) {
	db, err := newPostgres(address)
	if err != nil {
		return nil, hint.Errorf("%s is not a PostgreSQL URL, or names a file that cannot be read", URLVariable).
			With("write it like postgres://picket:PASSWORD@db.example.com/picket?sslmode=verify-full, " +
				"with the password percent-encoded")
	}
	s := &Store{name: db.describe(), dir: dir, db: db, shared: db}
	db.commits.run = s.commitBatch
	db.tokens.run = s.tokenBatch
	db.keys.run = func([]struct{}) ([]ReceiptKey, error) { return s.readReceiptKeys() }
	db.spending.run = s.spendBatch
	err = s.use("open", func(c conn) error {
		version, err := c.version()
		if err == nil {
			s.master, err = loadKey(dir, version == 0, s.copyKey())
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
	if err := s.use("open", s.identify); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) identify(c conn) error {
	stored, err := readAnchors(c)
	if err != nil {
		return err
	}
	if !s.sealedAny(stored) {
		return s.anotherKey()
	}
	s.shared.id = stored[rosterAnchor].hash
	return nil
}

func (s *Store) copyKey() string {
	return "copy the file `key` from the machine that set the database up to " + filepath.Join(s.dir, keyFile)
}

func (s *Store) anotherKey() error {
	return hint.Errorf("%s was set up with another key", s.name).With("%s", s.copyKey())
}

// newPostgres connects to nothing yet. Its error may quote the password.
func newPostgres(address string) (*postgres, error) {
	options, err := optionsOf(address)
	if err != nil {
		return nil, err
	}
	config, err := pgxpool.ParseConfig(address)
	if err != nil {
		return nil, err
	}
	if !options.Has("pool_max_conns") {
		config.MaxConns = poolSize
	}
	each := config.ConnConfig
	each.DefaultQueryExecMode = pgx.QueryExecModeExec // prepares nothing
	config.AfterConnect = registerArgumentTypes
	if each.ConnectTimeout == 0 {
		each.ConnectTimeout = patience
		if len(hostsOf(each)) > 1 {
			each.ConnectTimeout = hostPatience
		}
	}
	db := &postgres{searchPath: each.RuntimeParams["search_path"]}
	delete(each.RuntimeParams, "search_path") // a pooler refuses it, or drops it
	db.mustBeWriter = slices.Contains([]string{"", "read-write", "primary"}, options.Get("target_session_attrs"))
	if db.mustBeWriter {
		each.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	db.pool, err = pgxpool.NewWithConfig(context.Background(), config)
	return db, err
}

// optionsOf refuses a URL in which a password with a stray / or # would be read as part of a name, and shown.
func optionsOf(address string) (url.Values, error) {
	scheme, rest, _ := strings.Cut(address, "://")
	end := strings.IndexAny(rest+"/", "/?#")
	login := rest[:strings.LastIndex(rest[:end], "@")+1]
	// Package url does not take every list of hosts.
	parsed, err := url.Parse(scheme + "://" + login + "host" + rest[end:])
	if err != nil || rest == "" || strings.Contains(parsed.Path+parsed.Fragment, "@") {
		return nil, errors.New("not a plain URL")
	}
	return parsed.Query(), nil
}

func hostsOf(config *pgx.ConnConfig) []string {
	hosts := []string{fmt.Sprintf("%s:%d", config.Host, config.Port)}
	for _, other := range config.Fallbacks {
		hosts = append(hosts, fmt.Sprintf("%s:%d", other.Host, other.Port))
	}
	return slices.Compact(hosts)
}

func (d *postgres) describe() string {
	config := d.pool.Config().ConnConfig
	return fmt.Sprintf("the database %s on %s", config.Database, strings.Join(hostsOf(config), ", "))
}

// useShared is [Store.use] for work that only PostgreSQL does.
func (s *Store) useShared(verb string, work func(*pgConn) error) error {
	return s.use(verb, func(c conn) error { return work(c.(*pgConn)) })
}

// with looks for the new primary at once if the old one has been demoted.
func (d *postgres) with(work func(conn) error) error {
	err := d.try(work)
	if isDemoted(err) {
		err = d.try(work)
	}
	return err
}

func (d *postgres) try(work func(conn) error) error {
	ctx, cancel := exchange()
	defer cancel()
	lent, err := d.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer lent.Release()
	err = work(&pgConn{db: d, conn: lent.Conn()})
	if isDemoted(err) || lent.Conn().IsClosed() {
		d.pool.Reset() // the other connections lead to the same host
	}
	return err
}

var errReadOnly = errors.New("the server takes no writes")

func isDemoted(err error) bool {
	const readOnlyTransaction = "25006"
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return errors.Is(err, errReadOnly) || ok && refusal.Code == readOnlyTransaction
}

func (*postgres) rowColumns() string {
	return "seq, time, entry, hash, chain, CASE chain WHEN 0 THEN seq ELSE coalesce(ordinal, 0) END, sightings"
}

// stateKey hashes, since text cannot hold every byte, nor an index every length.
func (*postgres) stateKey(key string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(key))) }

// dropExpired leaves the rows that another replica is at.
func (*postgres) dropExpired(c conn, table, key string, before time.Time) error {
	const drop = "DELETE FROM %s WHERE %s = ANY (ARRAY(SELECT %[2]s FROM %[1]s WHERE expires < ? " +
		"LIMIT 50000 FOR UPDATE SKIP LOCKED))"
	_, err := c.exec(fmt.Sprintf(drop, table, key), before.UnixMilli())
	return err
}

func (*postgres) repair(err error) string {
	if isTampered(err) {
		return "restore the database from a backup, or name an empty one to start afresh"
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && strings.HasPrefix(refusal.Code, "42") {
		return "give Picket a database or schema of its own, in which its role may create tables"
	}
	return "check that the database runs, takes writes and has space, and that " + URLVariable + " is right"
}

func (d *postgres) close() error {
	d.pool.Close()
	return nil
}
