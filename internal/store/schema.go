package store

import (
	"picket/internal/base/hint"
)

// migrations[n] takes the schema from version n to n+1. A released step never
// changes.
func (s *Store) migrations() []func() error {
	return []func() error{s.createTables, s.createReceiptTables, s.createTokenTable}
}

func (s *Store) createTables() error {
	err := s.db.define(`
		CREATE TABLE journal (seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, entry TEXT NOT NULL, hash BLOB NOT NULL);
		CREATE TABLE anchor (name TEXT PRIMARY KEY, seq INTEGER NOT NULL, hash BLOB NOT NULL, seal BLOB NOT NULL);
		CREATE TABLE state (key TEXT PRIMARY KEY, value BLOB NOT NULL, expires INTEGER) WITHOUT ROWID;
		CREATE INDEX state_expiry ON state (expires) WHERE expires IS NOT NULL;`)
	for _, name := range []string{baseAnchor, headAnchor} {
		if err == nil {
			start := link{hash: make([]byte, keySize)}
			_, err = s.db.exec("INSERT INTO anchor VALUES (?, 0, ?, ?)", name, start.hash, s.seal(name, start))
		}
	}
	return err
}

func (s *Store) migrate() error {
	steps := s.migrations()
	if version, err := s.db.version(); err != nil || version == len(steps) {
		return err
	}
	return s.transact(false, func() error {
		// Another process may have migrated while this one waited for the lock.
		version, err := s.db.version()
		if err != nil {
			return err
		}
		if version < 0 || version > len(steps) {
			const format = "%s has schema version %d, and this Picket knows only up to %d"
			return hint.Errorf(format, s.name, version, len(steps)).With("upgrade Picket")
		}
		for _, step := range steps[version:] {
			if err := step(); err != nil {
				return err
			}
		}
		if version == 0 {
			if err := s.noteRemoval(); err != nil {
				return err
			}
		}
		return s.db.setVersion(len(steps))
	})
}
