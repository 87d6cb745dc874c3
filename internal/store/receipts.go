package store

import (
	"slices"
	"time"
)

// The statements in this file are plain SQL, and each is atomic by itself, so
// that they hold for any number of processes on one database.

func createReceiptTables(c conn) error {
	return c.define("CREATE TABLE receipt_key (generation BIGINT PRIMARY KEY, created BIGINT NOT NULL, " +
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
func (s *Store) ReceiptKeys() ([]ReceiptKey, error) {
	if s.shared == nil {
		return s.readReceiptKeys()
	}
	keys, _, err := s.shared.keys.do(struct{}{})
	return slices.Clone(keys), err
}

func (s *Store) readReceiptKeys() (keys []ReceiptKey, err error) {
	const query = "SELECT generation, created, salt, public_key FROM receipt_key ORDER BY generation DESC"
	err = s.use("read", func(c conn) error {
		keys = nil
		return c.query(query, nil, func(row scanner) error {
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
	if s.shared == nil {
		return s.write("INSERT INTO spent_receipt VALUES (?, ?) ON CONFLICT (id) DO NOTHING", id, expires.UnixMilli())
	}
	firsts, index, err := s.shared.spending.do(spentReceipt{id, expires})
	return err == nil && firsts[index], err
}

type spentReceipt struct {
	id      string
	expires time.Time
}

// spendBatch reports for each receipt whether this was its first use.
func (s *Store) spendBatch(receipts []spentReceipt) ([]bool, error) {
	var ids []string
	var expiries []int64
	indexOf := map[string]int{}
	for i, receipt := range receipts {
		ids = append(ids, receipt.id)
		expiries = append(expiries, receipt.expires.UnixMilli())
		indexOf[receipt.id] = i
	}
	// Replicas that insert in one order cannot deadlock.
	const insert = `INSERT INTO spent_receipt SELECT * FROM unnest(?::text[], ?::bigint[]) ORDER BY 1
		ON CONFLICT (id) DO NOTHING RETURNING id`
	firsts := make([]bool, len(receipts))
	err := s.use("write", func(c conn) error {
		clear(firsts)
		return c.query(insert, []any{ids, expiries}, func(row scanner) error {
			var id string
			err := row.Scan(&id)
			firsts[indexOf[id]] = true
			return err
		})
	})
	return firsts, err
}

// ForgetSpent removes the ids of the receipts that expired before a time.
func (s *Store) ForgetSpent(before time.Time) error {
	return s.use("write", func(c conn) error { return s.db.dropExpired(c, "spent_receipt", "id", before) })
}
