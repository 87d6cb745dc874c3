package scan

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"slices"
	"strings"
)

const (
	placeholderOpening = "[SECRET:"
	hashDigits         = 6
	maxIDLength        = 64
)

// A Placeholder is text that has the form of one. Only the caller can know
// whether Picket issued it.
type Placeholder struct {
	Start, End int
	Text       string
}

// Placeholders returns the hashed placeholders in text, and the fixed ones of
// this scanner's detectors, in order and without overlap.
func (s *Scanner) Placeholders(text string) []Placeholder {
	var found []Placeholder
	for at := range occurrences(text, placeholderOpening) {
		if _, length := parseHashed(text[at:]); length > 0 {
			found = append(found, Placeholder{at, at + length, text[at : at+length]})
		}
	}
	for _, fixed := range s.fixed {
		for at := range occurrences(text, fixed) {
			found = append(found, Placeholder{at, at + len(fixed), fixed})
		}
	}
	// No placeholder has a bracket inside, so two can only coincide, never overlap.
	slices.SortFunc(found, func(a, b Placeholder) int { return a.Start - b.Start })
	return slices.Compact(found)
}

// ownPlaceholders returns the placeholders that this scanner could have written.
// One with a foreign id is scanned like other text, as the id might be a secret.
func (s *Scanner) ownPlaceholders(text string) []span {
	var spans []span
	for _, p := range s.Placeholders(text) {
		id, _ := parseHashed(p.Text)
		_, builtin := slices.BinarySearch(builtinIDs(), id)
		isCustom := slices.ContainsFunc(s.custom, func(c *custom) bool { return c.id == id })
		if builtin || isCustom || slices.Contains(s.fixed, p.Text) {
			spans = append(spans, span{p.Start, p.End})
		}
	}
	return spans
}

// parseHashed reads a hashed placeholder at the start of text. The length is 0 if there is none.
func parseHashed(text string) (id string, length int) {
	rest, ok := strings.CutPrefix(text, placeholderOpening)
	colon := skip(rest, 0, isIDByte)
	closing := skip(rest, colon+1, isHex)
	hasID := 0 < colon && colon <= maxIDLength && byteAt(rest, colon) == ':'
	hasHash := closing-colon-1 == hashDigits && byteAt(rest, closing) == ']'
	if !ok || !hasID || !hasHash {
		return "", 0
	}
	return rest[:colon], len(placeholderOpening) + closing + 1
}

func isIDByte(c byte) bool { return isNameByte(c) || c == '.' }

// valueKey returns the part of a placeholder that depends on the value alone.
// The id does not: it changes when a value becomes known.
func valueKey(placeholder string) string {
	if _, length := parseHashed(placeholder); length > 0 {
		return placeholder[length-1-hashDigits : length-1]
	}
	return placeholder
}

// SameValue reports whether two placeholders can stand for one value.
func SameValue(a, b string) bool { return valueKey(a) == valueKey(b) }

type hasher struct {
	mac    hash.Hash
	buffer []byte
}

func (d *detectors) newHasher() *hasher { return &hasher{mac: hmac.New(sha256.New, d.key)} }

// placeholder gives a value the same hash whichever line endings it has.
func (h *hasher) placeholder(id, value string) string {
	h.mac.Reset()
	h.buffer = append(h.buffer[:0], toLF(value)...)
	h.mac.Write(h.buffer)
	h.buffer = h.mac.Sum(h.buffer[:0])
	var digits [hashDigits]byte
	hex.Encode(digits[:], h.buffer[:hashDigits/2])
	return placeholderOpening + id + ":" + string(digits[:]) + "]"
}
