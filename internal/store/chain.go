package store

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
)

// Each entry is chained to the one before it. SQLite has only chain 0, in which an
// entry's ordinal is its seq. PostgreSQL has further ones, so that writers need not
// take turns: see chains_postgres.go.

// A chain's ends are sealed apart from its entries, so that cutting entries
// off either end shows too.
const (
	baseAnchor = "base" // the last entry that retention removed
	headAnchor = "head" // the newest entry
)

// A link is a place in one chain.
type link struct {
	ordinal int64
	hash    []byte
}

func (l link) equal(other link) bool {
	return l.ordinal == other.ordinal && hmac.Equal(l.hash, other.hash)
}

func firstLink() link { return link{hash: make([]byte, keySize)} }

// ends are those of one chain.
type ends struct{ base, head link }

// chains holds the ends of every chain, by its number.
type chains []ends

func (all chains) entries() (count int64) {
	for _, chain := range all {
		count += chain.head.ordinal - chain.base.ordinal
	}
	return count
}

func (all chains) has(number int64) bool { return 0 <= number && number < int64(len(all)) }

func (s *Store) mac(label string, at link, extra ...[]byte) []byte {
	mac := hmac.New(sha256.New, s.chainKey)
	mac.Write(binary.BigEndian.AppendUint64([]byte(label), uint64(at.ordinal)))
	mac.Write(at.hash)
	for _, part := range extra {
		mac.Write(part)
	}
	return mac.Sum(nil)
}

func bigEndian(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// follow returns the link that r must have if it comes after previous.
func (s *Store) follow(previous link, r row) link {
	next := link{ordinal: previous.ordinal + 1}
	if r.chain == 0 {
		next.hash = s.mac("link", previous, bigEndian(r.time), []byte(r.entry))
		return next
	}
	// The seq gives the order among the chains.
	next.hash = s.mac("chained", previous, bigEndian(r.chain), bigEndian(r.seq), bigEndian(r.time),
		bigEndian(int64(len(r.sightings))), r.sightings, []byte(r.entry))
	return next
}

// anchorName has the number first, so that no name begins with another.
func (s *Store) anchorName(chain int64, end string) string {
	if s.shared == nil {
		return end
	}
	return fmt.Sprintf("%d/%s", chain, end)
}

type anchor struct {
	link
	seal []byte
}

// anchors are as the database has them, by name.
type anchors map[string]anchor

const selectAnchors = "SELECT name, seq, hash, seal FROM anchor"

func (all anchors) add(row scanner) error {
	var name string
	var a anchor
	err := row.Scan(&name, &a.ordinal, &a.hash, &a.seal)
	all[name] = a
	return err
}

func readAnchors(c conn) (anchors, error) {
	all := anchors{}
	return all, c.query(selectAnchors, nil, all.add)
}

// unseal returns an anchor's link if Picket put it there.
func (s *Store) unseal(all anchors, name string) (link, error) {
	a := all[name]
	if !hmac.Equal(a.seal, s.mac(name, a.link)) {
		return link{}, &Tampered{"the record of its " + name + " was changed, or the key beside it was replaced"}
	}
	return a.link, nil
}

func (s *Store) readChains(c conn) (chains, error) {
	stored, err := readAnchors(c)
	if err != nil {
		return nil, err
	}
	var roster link
	if s.shared != nil {
		if roster, err = s.unseal(stored, rosterAnchor); err != nil {
			return nil, err
		}
	}
	var all chains
	for number := range roster.ordinal + 1 {
		base, baseErr := s.unseal(stored, s.anchorName(number, baseAnchor))
		head, headErr := s.unseal(stored, s.anchorName(number, headAnchor))
		switch {
		case number > 0 && baseErr != nil && headErr != nil:
			return nil, &Tampered{fmt.Sprintf("chain %d was removed or replaced", number)}
		case baseErr != nil:
			return nil, baseErr
		case headErr != nil:
			return nil, headErr
		}
		all = append(all, ends{base, head})
	}
	return all, nil
}

func (s *Store) addAnchor(c conn, name string, at link) error {
	_, err := c.exec("INSERT INTO anchor VALUES (?, ?, ?, ?)", name, at.ordinal, at.hash, s.mac(name, at))
	return err
}

// moving takes an anchor from one link to another, unless it stands elsewhere.
func (s *Store) moving(name string, from, to link) statement {
	return statement{
		query: "UPDATE anchor SET seq = ?, hash = ?, seal = ? WHERE name = ? AND hash = ?",
		args:  []any{to.ordinal, to.hash, s.mac(name, to), name, from.hash},
	}
}

func (s *Store) move(c conn, name string, from, to link) (moved bool, err error) {
	update := s.moving(name, from, to)
	changed, err := c.exec(update.query, update.args...)
	return changed == 1, err
}

// Tampered is the error of a journal that is not as Picket wrote it.
type Tampered struct{ What string }

func (t *Tampered) Error() string { return "the journal does not verify: " + t.What }

func isTampered(err error) bool {
	_, tampered := errors.AsType[*Tampered](err)
	return tampered
}
