package store

import "math"

// A Tail reads the journal as it grows, and gives each entry once.
type Tail struct {
	store *Store
	after int64
	// In PostgreSQL an entry can be committed later than one with a higher seq,
	// but never out of its chain's order. So this goes by how far each chain was read.
	read map[int64]int64
}

// Tail starts after seq.
func (s *Store) Tail(seq int64) *Tail { return &Tail{store: s, after: seq} }

// Next visits the entries that have come since the last call. Once visit has
// returned false, the tail is of no more use.
func (t *Tail) Next(visit func(Entry) bool) error {
	if t.store.shared == nil {
		return t.store.After(t.after, func(entry Entry) bool {
			t.after = entry.Seq
			return visit(entry)
		})
	}
	written, err := t.written()
	if err != nil {
		return err
	}
	if t.read != nil {
		if t.after, err = t.beforeUnread(written); err != nil {
			return err
		}
	}
	visitRow := decoding(visit)
	unread := t.grown(written)
	err = t.store.walk(rowsAfter, t.after, func(r row) (bool, error) {
		if r.ordinal <= t.read[r.chain] || r.ordinal > written[r.chain] {
			return true, nil
		}
		if r.ordinal == written[r.chain] {
			delete(unread, r.chain)
		}
		more, err := visitRow(r)
		return more && len(unread) > 0, err
	})
	t.read = written
	return err
}

// written returns the ordinal of each chain's head.
func (t *Tail) written() (map[int64]int64, error) {
	written := map[int64]int64{}
	err := t.store.use("read", func(c conn) error {
		all, err := t.store.readChains(c)
		for number, chain := range all {
			written[int64(number)] = chain.head.ordinal
		}
		return err
	})
	return written, err
}

// grown returns the chains that have entries which were not read.
func (t *Tail) grown(written map[int64]int64) map[int64]bool {
	grown := map[int64]bool{}
	for chain, head := range written {
		if head > t.read[chain] {
			grown[chain] = true
		}
	}
	return grown
}

// beforeUnread returns a seq that comes before every entry that was not read.
func (t *Tail) beforeUnread(written map[int64]int64) (int64, error) {
	seq := int64(math.MaxInt64)
	sought := t.grown(written)
	if len(sought) == 0 {
		return seq, nil
	}
	err := t.store.walk(rowsBefore, seq, func(r row) (bool, error) {
		seq = r.seq - 1
		if r.ordinal <= t.read[r.chain]+1 {
			delete(sought, r.chain)
		}
		return len(sought) > 0, nil
	})
	return seq, err
}
