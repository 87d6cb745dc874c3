package store

import (
	"context"
	"errors"
	"slices"
	"time"
)

// Erase removes what is left of pruned entries from the database's files, and
// gives their space back. It can take long, so run it under [Store.Maintain].
func (s *Store) Erase() error {
	var all chains
	err := s.use("read", func(c conn) (err error) {
		all, err = s.readChains(c)
		return err
	})
	if err != nil {
		return err
	}
	everPruned := slices.ContainsFunc(all, func(chain ends) bool { return chain.base.ordinal > 0 })
	if db, ok := s.db.(*sqlite); ok {
		return s.eraseFile(db, everPruned)
	}
	if everPruned {
		return s.eraseTable(all.entries())
	}
	return nil
}

// eraseFile has little to do in a file that shrinks at each commit, since SQLite
// zeroes what is deleted. Only the first pages and the write-ahead log are left.
func (s *Store) eraseFile(db *sqlite, everPruned bool) error {
	var shrinks bool
	var size int64
	err := s.use("read", func(c conn) error {
		return scanRow(c, `SELECT auto_vacuum = 1, (page_count - freelist_count) * page_size
			FROM pragma_auto_vacuum, pragma_page_count, pragma_freelist_count, pragma_page_size`, nil, &shrinks, &size)
	})
	nothingToErase := shrinks && !everPruned
	if err != nil || s.file == nil || nothingToErase {
		return err
	}
	if shrinks {
		err = s.change(transaction{}, s.wipeFirstPages)
	} else {
		err = s.rewrite(db, size)
	}
	return errors.Join(err, s.use("erase from", func(conn) error { return db.emptyLog() }))
}

// wipedBytes is several times the three pages among which SQLite moves rows.
const wipedBytes = 32 << 10

// wipeFirstPages clears the unused middle of the journal's first pages. SQLite
// leaves copies there when it moves rows between pages, and never zeroes those.
// So each of the first rows is made to fill a whole page, and is then put back.
func (s *Store) wipeFirstPages(c conn) error {
	rows, err := s.rows(c, rowsAfter, 0)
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
		if _, err := c.exec(fill, r.seq); err != nil {
			return err
		}
	}
	const putBack = "UPDATE journal SET time = ?, hash = ?, entry = ? WHERE seq = ?"
	for _, r := range rows[:count] {
		if _, err := c.exec(putBack, r.time, r.hash, r.entry, r.seq); err != nil {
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
	db.mu.Lock()
	defer db.mu.Unlock()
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
