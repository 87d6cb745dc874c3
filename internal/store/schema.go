package store

import (
	"picket/internal/base/hint"
)

// schemaLock is held while the schema changes.
const schemaLock = "picket"

// migrations[n] takes the schema from version n to n+1. A released step never
// changes.
func (s *Store) migrations() []func(conn) error {
	steps := []func(conn) error{s.createTables, createReceiptTables, createTokenTable}
	if s.shared != nil {
		steps = append(steps, s.splitChain)
	}
	return steps
}

func (s *Store) createTables(c conn) error {
	err := c.define(`
		CREATE TABLE journal (seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, entry TEXT NOT NULL, hash BLOB NOT NULL);
		CREATE TABLE anchor (name TEXT PRIMARY KEY, seq INTEGER NOT NULL, hash BLOB NOT NULL, seal BLOB NOT NULL);
		CREATE TABLE state (key TEXT PRIMARY KEY, value BLOB NOT NULL, expires INTEGER) WITHOUT ROWID;
		CREATE INDEX state_expiry ON state (expires) WHERE expires IS NOT NULL;`)
	if err != nil {
		return err
	}
	if err := s.addAnchor(c, baseAnchor, firstLink()); err != nil {
		return err
	}
	return s.addAnchor(c, headAnchor, firstLink())
}

func (s *Store) migrate(c conn) error {
	steps := s.migrations()
	if version, err := c.version(); err != nil || version == len(steps) {
		return err
	}
	return transact(c, transaction{lock: schemaLock}, func(c conn) error {
		// Another process may have migrated while this one waited for the lock.
		version, err := c.version()
		if err != nil {
			return err
		}
		if version < 0 || version > len(steps) {
			const format = "%s has schema version %d, and this Picket knows only up to %d"
			return hint.Errorf(format, s.name, version, len(steps)).With("upgrade Picket")
		}
		for _, step := range steps[version:] {
			if err := step(c); err != nil {
				return err
			}
		}
		if version == 0 {
			if err := s.noteRemoval(c); err != nil {
				return err
			}
		}
		return c.setVersion(len(steps))
	})
}
