package store

import (
	"time"
)

// The statements in this file are plain SQL, and each is atomic by itself, so
// that they hold for any number of processes on one database.

func (s *Store) createReceiptTables() error {
	return s.db.define("CREATE TABLE receipt_key (generation BIGINT PRIMARY KEY, created BIGINT NOT NULL, " +
		`salt TEXT NOT NULL, public_key TEXT NOT NULL);
		CREATE TABLE spent_receipt (id TEXT PRIMARY KEY, expires BIGINT NOT NULL);
		CREATE INDEX spent_receipt_expiry ON spent_receipt (expires);`)
}

// ReceiptKey is a signing key without its private half, which is derived from
// the salt with [Store.Key]: the database alone cannot sign.
type ReceiptKey struct {
	Generation int64
	Created    time.Time
	Salt       string
	Public     string // in hex
}

// ReceiptKeys returns the keys, newest first.
func (s *Store) ReceiptKeys() (keys []ReceiptKey, err error) {
	const query = "SELECT generation, created, salt, public_key FROM receipt_key ORDER BY generation DESC"
	err = s.use("read", func() error {
		return s.db.query(query, nil, func(row scanner) error {
			var key ReceiptKey
			var created int64
			if err := row.Scan(&key.Generation, &created, &key.Salt, &key.Public); err != nil {
				return err
			}
			key.Created = time.UnixMilli(created)
			keys = append(keys, key)
			return nil
		})
	})
	return keys, err
}

// AddReceiptKey reports false if another key already has that generation.
func (s *Store) AddReceiptKey(key ReceiptKey) (added bool, err error) {
	return s.write("INSERT INTO receipt_key VALUES (?, ?, ?, ?) ON CONFLICT (generation) DO NOTHING",
		key.Generation, key.Created.UnixMilli(), key.Salt, key.Public)
}

// DropReceiptKeys removes the keys that are older than a generation.
func (s *Store) DropReceiptKeys(before int64) error {
	_, err := s.write("DELETE FROM receipt_key WHERE generation < ?", before)
	return err
}

// Spend reports true for exactly one of all the calls with an id.
func (s *Store) Spend(id string, expires time.Time) (first bool, err error) {
	return s.write("INSERT INTO spent_receipt VALUES (?, ?) ON CONFLICT (id) DO NOTHING", id, expires.UnixMilli())
}

// ForgetSpent removes the ids of the receipts that expired before a time.
func (s *Store) ForgetSpent(before time.Time) error {
	_, err := s.write("DELETE FROM spent_receipt WHERE expires < ?", before.UnixMilli())
	return err
}
