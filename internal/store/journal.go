package store

import (
	"crypto/hmac"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
)

// The chain's ends are sealed apart from its entries, so that cutting entries
// off either end shows too.
const (
	baseAnchor = "base" // the last entry that retention removed
	headAnchor = "head" // the newest entry
)

type link struct {
	seq  int64
	hash []byte
}

type row struct {
	link
	time  int64
	entry string
}

func (s *Store) mac(label string, at link, extra ...[]byte) []byte {
	mac := hmac.New(sha256.New, s.chainKey)
	mac.Write(binary.BigEndian.AppendUint64([]byte(label), uint64(at.seq)))
	mac.Write(at.hash)
	for _, part := range extra {
		mac.Write(part)
	}
	return mac.Sum(nil)
}

func (s *Store) seal(anchor string, at link) []byte { return s.mac(anchor, at) }

func (s *Store) follow(previous link, millis int64, entry []byte) link {
	return link{previous.seq + 1, s.mac("link", previous, binary.BigEndian.AppendUint64(nil, uint64(millis)), entry)}
}

func (s *Store) anchor(name string) (link, error) {
	var at link
	var seal []byte
	err := s.scan("SELECT seq, hash, seal FROM anchor WHERE name = ?", []any{name}, &at.seq, &at.hash, &seal)
	if errors.Is(err, sql.ErrNoRows) || err == nil && !hmac.Equal(seal, s.seal(name, at)) {
		return at, &Tampered{"the record of its " + name + " was changed, or the key beside it was replaced"}
	}
	return at, err
}

// move takes an anchor from one link to another, unless it stands elsewhere.
func (s *Store) move(name string, from, to link) (bool, error) {
	changed, err := s.db.exec("UPDATE anchor SET seq = ?, hash = ?, seal = ? WHERE name = ? AND hash = ?",
		to.seq, to.hash, s.seal(name, to), name, from.hash)
	return changed == 1, err
}

func (s *Store) append(entry Entry) error {
	entry.Time = entry.Time.UTC().Truncate(time.Millisecond)
	text, err := strictjson.Marshal(entry)
	if err != nil {
		return err
	}
	// The remembered head is right unless another process wrote or a commit failed.
	next := s.follow(s.head, entry.Time.UnixMilli(), text)
	moved, err := s.move(headAnchor, s.head, next)
	if err == nil && !moved {
		var head link
		if head, err = s.anchor(headAnchor); err == nil {
			next = s.follow(head, entry.Time.UnixMilli(), text)
			_, err = s.move(headAnchor, head, next)
		}
	}
	if err != nil {
		return err
	}
	s.head = next
	_, err = s.db.exec("INSERT INTO journal VALUES (?, ?, ?, ?)",
		next.seq, entry.Time.UnixMilli(), string(text), next.hash)
	return err
}

const pageSize = 500

func (s *Store) rows(query string, seq int64) (rows []row, err error) {
	err = s.db.query(query, []any{seq, pageSize}, func(result scanner) error {
		var r row
		err := result.Scan(&r.seq, &r.time, &r.entry, &r.hash)
		rows = append(rows, r)
		return err
	})
	return rows, err
}

const (
	rowsAfter  = "SELECT seq, time, entry, hash FROM journal WHERE seq > ? ORDER BY seq LIMIT ?"
	rowsBefore = "SELECT seq, time, entry, hash FROM journal WHERE seq < ? ORDER BY seq DESC LIMIT ?"
)

// After visits the entries after seq, oldest first, until visit returns false.
func (s *Store) After(seq int64, visit func(Entry) bool) error { return s.walk(rowsAfter, seq, visit) }

// Before visits the entries before seq, newest first, until visit returns false.
func (s *Store) Before(seq int64, visit func(Entry) bool) error {
	return s.walk(rowsBefore, seq, visit)
}

// walk reads by the page, so that a slow reader holds up no writer.
func (s *Store) walk(query string, seq int64, visit func(Entry) bool) error {
	for {
		var rows []row
		err := s.use("read", func() (err error) {
			rows, err = s.rows(query, seq)
			return err
		})
		if err != nil || len(rows) == 0 {
			return err
		}
		for _, r := range rows {
			var entry Entry
			if err := strictjson.Unmarshal([]byte(r.entry), &entry); err != nil {
				return hint.Errorf("journal entry %d is not readable: %w", r.seq, err).With("run `picket log verify`")
			}
			entry.Seq = r.seq
			seq = r.seq
			if !visit(entry) {
				return nil
			}
		}
	}
}

// Tampered is the error of a journal that is not as Picket wrote it.
type Tampered struct{ What string }

func (t *Tampered) Error() string { return "the journal does not verify: " + t.What }

func isTampered(err error) bool {
	_, tampered := errors.AsType[*Tampered](err)
	return tampered
}

// Verify checks the whole chain and returns the number of entries in it. A
// change made by anyone without the key gives a [*Tampered].
func (s *Store) Verify() (count int64, err error) {
	err = s.use("read", func() error {
		defer s.rollBack()
		if err := s.db.snapshot(); err != nil {
			return err
		}
		count, err = s.verify()
		return err
	})
	return count, err
}

func (s *Store) verify() (int64, error) {
	base, err := s.anchor(baseAnchor)
	if err != nil {
		return 0, err
	}
	head, err := s.anchor(headAnchor)
	if err != nil {
		return 0, err
	}
	at := base
	for after := int64(-1 << 63); ; after = at.seq {
		rows, err := s.rows(rowsAfter, after)
		if err != nil {
			return 0, err
		}
		if len(rows) == 0 {
			break
		}
		for _, r := range rows {
			if at, err = s.step(at, r); err != nil {
				return 0, err
			}
		}
	}
	if at.seq != head.seq || !hmac.Equal(at.hash, head.hash) {
		return 0, &Tampered{fmt.Sprintf("it ends at entry %d, but the last one written was %d", at.seq, head.seq)}
	}
	return head.seq - base.seq, nil
}

// step checks that r is the entry that follows at.
func (s *Store) step(at link, r row) (link, error) {
	next := s.follow(at, r.time, []byte(r.entry))
	switch {
	case r.seq > next.seq:
		return at, &Tampered{fmt.Sprintf("entry %d was removed", next.seq)}
	case r.seq < next.seq || !hmac.Equal(r.hash, next.hash):
		return at, &Tampered{fmt.Sprintf("entry %d was edited, moved or inserted", r.seq)}
	}
	return next, nil
}
