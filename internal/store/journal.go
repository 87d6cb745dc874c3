package store

import (
	"time"

	"picket/internal/base/bulk"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
)

// A row is an entry as it is stored.
type row struct {
	link
	seq   int64
	chain int64
	time  int64
	entry string
	// sightings is set on the last row of a commit to PostgreSQL.
	sightings []byte
}

// rowsOf returns rows that have no place in the journal yet.
func rowsOf(entries ...Entry) ([]row, error) {
	rows := make([]row, len(entries))
	for i, entry := range entries {
		entry.Time = entry.Time.UTC().Truncate(time.Millisecond)
		text, err := strictjson.Marshal(entry)
		if err != nil {
			return nil, err
		}
		rows[i] = row{time: entry.Time.UnixMilli(), entry: bulk.String(text)}
	}
	return rows, nil
}

func (r row) decode() (Entry, error) {
	var entry Entry
	if err := strictjson.Unmarshal([]byte(r.entry), &entry); err != nil {
		return entry, hint.Errorf("journal entry %d is not readable: %w", r.seq, err).With("run `picket log verify`")
	}
	entry.Seq = r.seq
	return entry, nil
}

// record adds an entry within the caller's transaction.
func (s *Store) record(c conn, entry Entry) error {
	rows, err := rowsOf(entry)
	if err != nil {
		return err
	}
	if shared, ok := c.(*pgConn); ok {
		return s.appendShared(shared, rows, nil, nil)
	}
	return s.append(c, rows)
}

// append adds rows to SQLite's one chain.
func (s *Store) append(c conn, rows []row) error {
	for _, r := range rows {
		if err := s.advanceHead(c, r); err != nil {
			return err
		}
		_, err := c.exec("INSERT INTO journal VALUES (?, ?, ?, ?)", s.head.ordinal, r.time, r.entry, s.head.hash)
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) advanceHead(c conn, r row) error {
	// The remembered head is right unless another process wrote or a commit failed.
	next := s.follow(s.head, r)
	moved, err := s.move(c, headAnchor, s.head, next)
	if err != nil {
		return err
	}
	if !moved {
		stored, err := readAnchors(c)
		if err != nil {
			return err
		}
		head, err := s.unseal(stored, headAnchor)
		if err != nil {
			return err
		}
		next = s.follow(head, r)
		if _, err := s.move(c, headAnchor, head, next); err != nil {
			return err
		}
	}
	s.head = next
	return nil
}

const pageSize = 500

// The ways to page through the journal from a seq.
const (
	rowsFrom   = "WHERE seq >= ? ORDER BY seq"
	rowsAfter  = "WHERE seq > ? ORDER BY seq"
	rowsBefore = "WHERE seq < ? ORDER BY seq DESC"
)

func (s *Store) rows(c conn, way string, seq int64) (rows []row, err error) {
	query := "SELECT " + s.db.rowColumns() + " FROM journal " + way + " LIMIT ?"
	err = c.query(query, []any{seq, pageSize}, func(result scanner) error {
		var r row
		err := result.Scan(&r.seq, &r.time, &r.entry, &r.hash, &r.chain, &r.ordinal, &r.sightings)
		rows = append(rows, r)
		return err
	})
	return rows, err
}

// After visits the entries after seq, oldest first, until visit returns false.
func (s *Store) After(seq int64, visit func(Entry) bool) error {
	return s.walk(rowsAfter, seq, decoding(visit))
}

// Before visits the entries before seq, newest first, until visit returns false.
func (s *Store) Before(seq int64, visit func(Entry) bool) error {
	return s.walk(rowsBefore, seq, decoding(visit))
}

type rowVisitor func(row) (more bool, err error)

func decoding(visit func(Entry) bool) rowVisitor {
	return func(r row) (bool, error) {
		entry, err := r.decode()
		return err == nil && visit(entry), err
	}
}

// walk reads by the page, so that a slow reader holds up no writer.
func (s *Store) walk(way string, seq int64, visit rowVisitor) error {
	for {
		var rows []row
		err := s.use("read", func(c conn) (err error) {
			rows, err = s.rows(c, way, seq)
			return err
		})
		if err != nil || len(rows) == 0 {
			return err
		}
		for _, r := range rows {
			seq = r.seq
			if more, err := visit(r); err != nil || !more {
				return err
			}
		}
	}
}
