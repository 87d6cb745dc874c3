package store

import (
	"cmp"
	"fmt"
	"math"
)

// Verify checks the whole journal and returns the number of entries in it. A
// change made by anyone without the key gives a [*Tampered].
func (s *Store) Verify() (count int64, err error) {
	err = s.inSnapshot(func(c conn) error {
		count, err = s.verify(c)
		return err
	})
	return count, err
}

func (s *Store) verify(c conn) (int64, error) {
	all, err := s.readChains(c)
	if err != nil {
		return 0, err
	}
	count := all.entries()
	walked := newTrail(all)
	var lost error // reported last, since any other fault says more closely what is gone
	// Each base is walked up to its head.
	rows, err := s.rows(c, rowsFrom, math.MinInt64)
	for ; err == nil && len(rows) > 0; rows, err = s.rows(c, rowsAfter, rows[len(rows)-1].seq) {
		for _, r := range rows {
			if err := s.checkNext(all, r); err != nil {
				return 0, err
			}
			all[r.chain].base = r.link
			lost = cmp.Or(lost, walked.pass(r))
		}
	}
	if err != nil {
		return 0, err
	}
	for number, chain := range all {
		if !chain.base.equal(chain.head) {
			return 0, cutShort(number, chain.base.ordinal, chain.head.ordinal)
		}
	}
	if lost != nil {
		return 0, lost
	}
	return count, nil
}

func cutShort(chain int, reached, written int64) error {
	if chain == 0 {
		return &Tampered{fmt.Sprintf("it ends at entry %d, but the last one written was %d", reached, written)}
	}
	return &Tampered{fmt.Sprintf("chain %d ends after %d of the %d entries written to it", chain, reached, written)}
}

// checkNext returns an error unless r is the entry that follows the base of its chain.
func (s *Store) checkNext(all chains, r row) error {
	if !all.has(r.chain) {
		return &Tampered{fmt.Sprintf("entry %d is in a chain that is not on record", r.seq)}
	}
	next := s.follow(all[r.chain].base, r)
	switch {
	case r.ordinal > next.ordinal && r.chain == 0:
		return &Tampered{fmt.Sprintf("entry %d was removed", next.ordinal)}
	case r.ordinal > next.ordinal:
		return &Tampered{fmt.Sprintf("in chain %d, what came before entry %d was removed or moved", r.chain, r.seq)}
	case !r.equal(next):
		return &Tampered{fmt.Sprintf("entry %d was edited, moved or inserted", r.seq)}
	}
	return nil
}
