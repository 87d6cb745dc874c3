package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// In PostgreSQL a writer takes a chain that nobody is writing to, and starts one if
// there is none. It prefers the one that it had last, so busy replicas end up with one each.
// Chain 0 has the entries from before schema 4, and takes no more.

// rosterAnchor seals the number of the last chain, so that none can vanish. Its hash is the store's id.
const rosterAnchor = "roster"

// splitChain is the step to schema 4. It rewrites no entry.
func (s *Store) splitChain(c conn) error {
	stored, err := readAnchors(c)
	if err != nil {
		return err
	}
	if !s.sealedAny(stored) {
		return s.anotherKey()
	}
	// A head that was tampered with must not stop the sequence from starting.
	err = c.define(`ALTER TABLE journal ADD COLUMN chain INTEGER NOT NULL DEFAULT 0, ADD COLUMN ordinal INTEGER,
			ADD COLUMN sightings BLOB;
		CREATE SEQUENCE journal_seq OWNED BY journal.seq;
		SELECT setval('journal_seq', 1 + greatest(0, (SELECT max(seq) FROM journal), max(seq)), false) FROM anchor;
		DELETE FROM anchor`)
	if err != nil {
		return err
	}
	// Under new names, the ends cannot be passed off as those of a journal that never had other chains.
	for _, end := range []string{baseAnchor, headAnchor} {
		at, tampered := s.unseal(stored, end)
		if tampered != nil {
			continue // Verify goes on reporting it
		}
		if err := s.addAnchor(c, s.anchorName(0, end), at); err != nil {
			return err
		}
	}
	return s.addAnchor(c, rosterAnchor, link{hash: randomKey()})
}

// sealedAny tells another key from tampering, which is left for Verify to report.
func (s *Store) sealedAny(stored anchors) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(stored)), func(name string) bool {
		_, err := s.unseal(stored, name)
		return err == nil
	})
}

// commitShared lets entries share a transaction. States get their own, since
// their rows may be locked by another replica.
func (s *Store) commitShared(rows []row, states []State) error {
	if len(states) == 0 {
		_, _, err := s.shared.commits.do(rows)
		return err
	}
	// Writers that lock rows in one order cannot deadlock.
	byKey := func(a, b State) int { return cmp.Compare(a.Key, b.Key) }
	var writes []statement
	for _, state := range slices.SortedStableFunc(slices.Values(states), byKey) {
		write, err := s.putting(state)
		if err != nil {
			return s.failed("write", err)
		}
		writes = append(writes, write)
	}
	if len(rows) == 0 {
		return s.useShared("write", func(c *pgConn) error { return c.send(writes...) })
	}
	return s.commitRows(rows, writes)
}

func (s *Store) commitBatch(changes [][]row) (struct{}, error) {
	return struct{}{}, s.commitRows(slices.Concat(changes...), nil)
}

// commitRows takes two round trips, however many rows there are.
func (s *Store) commitRows(rows []row, writes []statement) error {
	return s.useShared("write", func(c *pgConn) error {
		closing := slices.Concat(writes, []statement{{query: "COMMIT"}})
		err := s.appendShared(c, rows, []statement{{query: beginWriting}}, closing)
		if err != nil {
			rollBack(c)
		}
		return err
	})
}

const (
	selectHeads = selectAnchors + " WHERE name LIKE '%/head'"
	claimHead   = selectHeads + ` AND name <> '0/head'
		ORDER BY name = ? DESC, name LIMIT 1 FOR UPDATE SKIP LOCKED`
	insertRows = `INSERT INTO journal (chain, seq, time, entry, hash, ordinal, sightings)
		SELECT ?::bigint, * FROM unnest(?::bigint[], ?::bigint[], ?::text[], ?::bytea[], ?::bigint[], ?::bytea[])`
)

// appendShared adds rows to a free chain. Opening is sent with its first statements, and closing with its last.
func (s *Store) appendShared(c *pgConn, rows []row, opening, closing []statement) error {
	claimed := anchors{}
	preferred := s.anchorName(s.shared.lastChain.Load(), headAnchor)
	claim := statement{query: claimHead, args: []any{preferred}, visit: claimed.add}
	heads := anchors{}
	sight := statement{query: selectHeads, visit: heads.add}
	// The numbers are drawn last, so that they rise within the chain, and above all that was sighted.
	var seqs []int64
	draw := statement{
		query: "SELECT array_agg(nextval('journal_seq')) FROM generate_series(1, ?::int)",
		args:  []any{len(rows)},
		visit: func(row scanner) error { return row.Scan(&seqs) },
	}
	if err := c.send(append(opening, claim, sight, draw)...); err != nil {
		return err
	}
	chain, head, err := s.claimedOrNew(c, claimed)
	if err != nil {
		return err
	}
	s.shared.lastChain.Store(chain)
	sightings := make([][]byte, len(rows))
	if len(rows) > 0 {
		if sightings[len(rows)-1], err = sightingsOf(heads, chain); err != nil {
			return err
		}
	}

	var times, ordinals []int64
	var entries []string
	var hashes [][]byte
	last := head
	for i, r := range rows {
		r.chain = chain
		r.seq = seqs[i]
		r.sightings = sightings[i]
		last = s.follow(last, r)
		times = append(times, r.time)
		entries = append(entries, r.entry)
		hashes = append(hashes, last.hash)
		ordinals = append(ordinals, last.ordinal)
	}
	writes := []statement{
		{query: insertRows, args: []any{chain, seqs, times, entries, hashes, ordinals, sightings}},
		s.moving(s.anchorName(chain, headAnchor), head, last),
	}
	return c.send(append(writes, closing...)...)
}

func (s *Store) claimedOrNew(c conn, claimed anchors) (chain int64, head link, err error) {
	for name := range claimed {
		if head, err = s.unseal(claimed, name); err != nil {
			return 0, head, err
		}
		chain, err = chainOfHead(name)
		return chain, head, err
	}
	chain, err = s.startChain(c)
	return chain, firstLink(), err
}

func chainOfHead(name string) (int64, error) {
	return strconv.ParseInt(strings.TrimSuffix(name, "/"+headAnchor), 10, 64)
}

// startChain is the one step at which writers take turns. It comes once in a
// database's life for each writer that is busy at the same moment as the others.
func (s *Store) startChain(c conn) (int64, error) {
	stored := anchors{}
	if err := c.query(selectAnchors+" WHERE name = ? FOR UPDATE", []any{rosterAnchor}, stored.add); err != nil {
		return 0, err
	}
	roster, err := s.unseal(stored, rosterAnchor)
	if err != nil {
		return 0, err
	}
	chain := roster.ordinal + 1
	for _, end := range []string{baseAnchor, headAnchor} {
		if err := s.addAnchor(c, s.anchorName(chain, end), firstLink()); err != nil {
			return 0, fmt.Errorf("cannot start chain %d: %w", chain, err)
		}
	}
	_, err = s.move(c, rosterAnchor, roster, link{chain, roster.hash})
	return chain, err
}
