package admit

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"picket/internal/core/scan"
	"picket/internal/guard/state"
)

// A log can hold so many tokens that a stored row for each would take ten times as
// long as the scan. The placeholders of such a flood are stored as sorted lists of
// their hashes instead: one list for each detector and first digit.

const (
	floodSize  = 200 // the most findings of one content that get a row each
	hashDigits = 6
	listedSize = 4 // the bytes of a hash in a list
)

// splitPlaceholder returns the detector and the hash of a placeholder, unless it is a fixed one.
func splitPlaceholder(placeholder string) (detector string, hash uint32, hashed bool) {
	rest, opens := strings.CutPrefix(placeholder, "[SECRET:")
	detector, digits, _ := strings.Cut(strings.TrimSuffix(rest, "]"), ":")
	if !opens || len(digits) != hashDigits {
		return "", 0, false
	}
	number, err := strconv.ParseUint(digits, 16, 32)
	return detector, uint32(number), err == nil
}

type floodList struct {
	detector   string
	firstDigit uint32
}

func listOf(detector string, hash uint32) floodList {
	return floodList{detector, hash >> (4 * (hashDigits - 1))}
}

func (l floodList) id() string { return fmt.Sprintf("%s/%x", l.detector, l.firstDigit) }

// recordFlood marks the hashed placeholders among the findings as issued. It returns how
// many distinct ones they are, and the findings that are left: the fixed and the denied.
func (s *Session) recordFlood(all []found) (distinct int, rest []found, err error) {
	lists := map[floodList][]uint32{}
	for _, f := range all {
		detector, hash, hashed := splitPlaceholder(f.Placeholder)
		if !hashed || f.Outcome == scan.Deny {
			rest = append(rest, f)
			continue
		}
		list := listOf(detector, hash)
		lists[list] = append(lists[list], hash)
	}
	for list, hashes := range lists {
		slices.Sort(hashes)
		hashes = slices.Compact(hashes)
		distinct += len(hashes)
		err := state.Floods.Update(s.config.Store, list.id(), func(stored []byte) ([]byte, bool) {
			merged := mergeHashes(stored, hashes)
			return merged, len(merged) > len(stored)
		})
		if err != nil {
			return 0, nil, err
		}
	}
	return distinct, rest, nil
}

// mergeHashes adds sorted hashes to a list.
func mergeHashes(list []byte, hashes []uint32) []byte {
	merged := make([]byte, 0, len(list)+listedSize*len(hashes))
	for _, hash := range hashes {
		at, listed := seekHash(list, hash)
		merged = append(merged, list[:at]...)
		list = list[at:]
		if !listed {
			merged = binary.BigEndian.AppendUint32(merged, hash)
		}
	}
	return append(merged, list...)
}

// seekHash returns where a hash stands or belongs in a list.
func seekHash(list []byte, hash uint32) (at int, listed bool) {
	for ; at+listedSize <= len(list); at += listedSize {
		if next := binary.BigEndian.Uint32(list[at:]); next >= hash {
			return at, next == hash
		}
	}
	return at, false
}

// inFlood reports whether any session has issued the placeholder in a flood.
func (s *Session) inFlood(placeholder string) (bool, error) {
	detector, hash, hashed := splitPlaceholder(placeholder)
	if !hashed {
		return false, nil
	}
	list, _, err := state.Floods.Get(s.config.Store, listOf(detector, hash).id())
	_, listed := seekHash(list, hash)
	return listed, err
}
