package store

import (
	"context"
	"time"
)

const (
	// maxRewrittenRows bounds VACUUM FULL, which holds up every replica while it copies the rows.
	maxRewrittenRows = 20_000
	vacuumPatience   = 10 * time.Minute
	// vacuumEvery keeps a busy server, which prunes all the time, from vacuuming all the time too.
	vacuumEvery = time.Minute
)

func (s *Store) eraseTable(rows int64) error {
	full := rows <= maxRewrittenRows
	last := s.upkeep.vacuumed.Load()
	tooSoon := !full && last != nil && time.Since(*last) < vacuumEvery
	if tooSoon || s.upkeep.erased.Swap(true) {
		return nil
	}
	ctx, cancel := context.WithTimeout(s.upkeep.ctx, vacuumPatience)
	defer cancel()
	err := s.useShared("erase from", func(c *pgConn) error { return c.vacuum(ctx, full) })
	if err != nil {
		s.upkeep.erased.Store(false)
		return err
	}
	s.upkeep.vacuumed.Store(new(time.Now()))
	return nil
}

// vacuum also renews the planner's statistics, which quote entries.
func (c *pgConn) vacuum(ctx context.Context, full bool) error {
	// VACUUM runs outside a transaction, and so without the search path.
	const locate = `SELECT relnamespace::regnamespace || '.journal', pg_relation_filenode(oid)
		FROM pg_class WHERE oid = 'journal'::regclass`
	var table string
	var before, after uint32
	if err := scanRow(c, locate, nil, &table, &before); err != nil {
		return err
	}
	if !full {
		return c.conn.PgConn().Exec(ctx, "VACUUM (ANALYZE, SKIP_LOCKED) "+table).Close()
	}
	// Waiting for the lock would make every writer queue behind this.
	if err := c.conn.PgConn().Exec(ctx, "VACUUM (FULL, ANALYZE, SKIP_LOCKED) "+table).Close(); err != nil {
		return err
	}
	if err := scanRow(c, locate, nil, &table, &after); err != nil {
		return err
	}
	if before == after {
		return ErrBusy
	}
	return nil
}
