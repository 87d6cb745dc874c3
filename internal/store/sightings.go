package store

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
)

// A sealed head stays valid when it grows old, so one chain could be put back while the others
// go on. Each commit therefore chains in where it saw the others end. Reading that takes no lock.

// A sighting is the head of a chain, as the writer of another saw it. Its fields are stored as they stand.
type sighting struct {
	Chain, Ordinal int64
	Fingerprint    uint64
}

// fingerprint is enough of a hash, which nobody without the key can aim at.
func fingerprint(hash []byte) uint64 {
	var first [8]byte
	copy(first[:], hash)
	return binary.BigEndian.Uint64(first[:])
}

// sightingsOf encodes the heads of all chains but the writer's own.
func sightingsOf(heads anchors, own int64) ([]byte, error) {
	var seen []sighting
	for _, name := range slices.Sorted(maps.Keys(heads)) {
		head := heads[name]
		chain, err := chainOfHead(name)
		if err == nil && chain != own && head.ordinal > 0 {
			seen = append(seen, sighting{chain, head.ordinal, fingerprint(head.hash)})
		}
	}
	return binary.Append(nil, binary.BigEndian, seen)
}

// A trail is what a walk through the journal has passed of each chain.
type trail struct {
	start  chains
	passed [][]uint64 // the fingerprints that follow each base
}

func newTrail(all chains) *trail {
	return &trail{start: slices.Clone(all), passed: make([][]uint64, len(all))}
}

// pass takes a row that verifies. All that it saw has a lower seq, and so must have been passed.
func (t *trail) pass(r row) error {
	t.passed[r.chain] = append(t.passed[r.chain], fingerprint(r.hash))
	if len(r.sightings) == 0 {
		return nil
	}
	seen := make([]sighting, len(r.sightings)/binary.Size(sighting{}))
	if _, err := binary.Decode(r.sightings, binary.BigEndian, seen); err != nil {
		return err
	}
	for _, head := range seen {
		if !t.has(head) {
			const format = "chain %d has lost entries that were there before entry %d"
			return &Tampered{fmt.Sprintf(format, head.Chain, r.seq)}
		}
	}
	return nil
}

func (t *trail) has(head sighting) bool {
	if !t.start.has(head.Chain) {
		return false
	}
	base := t.start[head.Chain].base
	if head.Ordinal <= base.ordinal {
		return true // retention has taken it
	}
	passed := t.passed[head.Chain]
	index := head.Ordinal - base.ordinal - 1
	return index < int64(len(passed)) && passed[index] == head.Fingerprint
}
