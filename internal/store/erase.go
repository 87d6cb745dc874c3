package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

// Erase removes what is left of pruned entries from the database's files, and
// gives their space back. It can take long, so run it under [Store.Maintain].
func (s *Store) Erase() error {
	var base, head link
	err := s.use("read", func() (err error) {
		if base, err = s.anchor(baseAnchor); err == nil {
			head, err = s.anchor(headAnchor)
		}
		return err
	})
	if err != nil {
		return err
	}
	switch db := s.db.(type) {
	case *sqlite:
		return s.eraseFile(db, base.seq > 0)
	case *postgres:
		if base.seq > 0 {
			return s.eraseTable(db, head.seq-base.seq)
		}
	}
	return nil
}

// eraseFile has little to do in a file that shrinks at each commit, since SQLite
// zeroes what is deleted. Only the first pages and the write-ahead log are left.
func (s *Store) eraseFile(db *sqlite, everPruned bool) error {
	var shrinks bool
	var size int64
	err := s.use("read", func() error {
		return s.scan(`SELECT auto_vacuum = 1, (page_count - freelist_count) * page_size
			FROM pragma_auto_vacuum, pragma_page_count, pragma_freelist_count, pragma_page_size`, nil, &shrinks, &size)
	})
	nothingToErase := shrinks && !everPruned
	if err != nil || s.file == nil || nothingToErase {
		return err
	}
	if shrinks {
		err = s.change(false, s.wipeFirstPages)
	} else {
		err = s.rewrite(db, size)
	}
	return errors.Join(err, s.use("erase from", db.emptyLog))
}

// wipedBytes is several times the three pages among which SQLite moves rows.
const wipedBytes = 32 << 10

// wipeFirstPages clears the unused middle of the journal's first pages. SQLite
// leaves copies there when it moves rows between pages, and never zeroes those.
// So each of the first rows is made to fill a whole page, and is then put back.
func (s *Store) wipeFirstPages() error {
	rows, err := s.rows(rowsAfter, 0)
	if err != nil {
		return err
	}
	count := 0
	for size := 0; count < len(rows) && size < wipedBytes; count++ {
		size += len(rows[count].entry) + len(rows[count].hash)
	}
	// A row can take all but 35 bytes of a page, and the header of this one takes 6.
	const fill = `UPDATE journal SET time = 0, hash = x'',
		entry = zeroblob((SELECT page_size FROM pragma_page_size) - 41) WHERE seq = ?`
	for _, r := range rows[:count] {
		if _, err := s.db.exec(fill, r.seq); err != nil {
			return err
		}
	}
	const putBack = "UPDATE journal SET time = ?, hash = ?, entry = ? WHERE seq = ?"
	for _, r := range rows[:count] {
		if _, err := s.db.exec(putBack, r.time, r.hash, r.entry, r.seq); err != nil {
			return err
		}
	}
	return nil
}

const (
	// quickRewrite is the size of a file that is rewritten sooner than anyone would notice.
	quickRewrite = 2 << 20
	// lullPerMiB is how long the store must be unused before a larger one is begun.
	lullPerMiB = 100 * time.Millisecond
)

// rewrite turns a file that never shrinks into one that does, and leaves behind
// whatever was deleted from it. That holds the store, so any other use ends it.
func (s *Store) rewrite(db *sqlite, size int64) error {
	ctx, cancel := context.WithCancel(s.upkeep.ctx)
	defer cancel()
	if size > quickRewrite {
		s.upkeep.giveWay.Store(&cancel)
		defer s.upkeep.giveWay.Store(nil)
		if sleep(ctx, time.Duration(size>>20)*lullPerMiB) != nil {
			return ErrBusy
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := db.conn.ExecContext(ctx, "PRAGMA auto_vacuum = FULL; VACUUM")
	if err != nil && ctx.Err() != nil {
		return ErrBusy
	}
	return s.failed("erase from", err)
}

// emptyLog moves the write-ahead log into the file. It waits for no reader, since calls would wait too.
func (d *sqlite) emptyLog() error {
	if err := d.define("PRAGMA busy_timeout = 0"); err != nil {
		return err
	}
	var busy bool
	err := d.query("PRAGMA wal_checkpoint(TRUNCATE)", nil, func(row scanner) error {
		return row.Scan(&busy, new(int), new(int))
	})
	if err == nil && busy {
		err = ErrBusy
	}
	return errors.Join(err, d.define("PRAGMA "+busyTimeout))
}

const (
	// maxRewrittenRows bounds VACUUM FULL, which holds up every replica while it copies the rows.
	maxRewrittenRows = 20_000
	vacuumPatience   = 10 * time.Minute
)

// eraseTable has a connection of its own, so that the store stays in use.
func (s *Store) eraseTable(db *postgres, rows int64) error {
	if s.upkeep.erased.Swap(true) {
		return nil
	}
	ctx, cancel := context.WithTimeout(s.upkeep.ctx, vacuumPatience)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, db.config)
	if err == nil {
		defer conn.Close(ctx)
		err = vacuum(ctx, conn, rows <= maxRewrittenRows)
	}
	if err != nil {
		s.upkeep.erased.Store(false)
	}
	return s.failed("erase from", err)
}

// vacuum also renews the planner's statistics, which quote entries.
func vacuum(ctx context.Context, conn *pgx.Conn, full bool) error {
	if !full {
		_, err := conn.Exec(ctx, "VACUUM (ANALYZE) journal")
		return err
	}
	const whichFile = "SELECT pg_relation_filenode('journal')"
	var before, after uint32
	if err := conn.QueryRow(ctx, whichFile).Scan(&before); err != nil {
		return err
	}
	// Waiting for the lock would make every writer queue behind this.
	if _, err := conn.Exec(ctx, "VACUUM (FULL, ANALYZE, SKIP_LOCKED) journal"); err != nil {
		return err
	}
	if err := conn.QueryRow(ctx, whichFile).Scan(&after); err != nil {
		return err
	}
	if before == after {
		return ErrBusy
	}
	return nil
}
