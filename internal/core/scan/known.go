package scan

import (
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

var knownValue = identity{id: KnownValueID, rank: rankKnown}

// WithKnown returns a scanner that also finds values, which come from
// [KnownValues], as they are and in base64, hex, URL and JSON encoding. It shares
// everything else with s.
func (s *Scanner) WithKnown(values []string) *Scanner {
	if !s.knownValues {
		return s
	}
	var list []needle
	for _, value := range values {
		if len(value) < minNeedle || s.allows(value) {
			continue
		}
		for _, form := range spellings(value) {
			list = append(list, needle{form, &knownValue, wholeOnly})
		}
		for _, form := range encodings(value) {
			list = append(list, needle{form, &knownValue, wrappedPart})
		}
	}
	return s.withNeedles(list)
}

func (s *Scanner) withNeedles(list []needle) *Scanner {
	if len(list) == 0 {
		return s
	}
	return &Scanner{detectors: s.detectors, known: append(slices.Clip(s.known), newNeedles(list))}
}

// spellings returns the forms of a value that count only when whole.
func spellings(value string) []string {
	quoted := strconv.Quote(value)
	quoted = quoted[1 : len(quoted)-1]
	query := url.QueryEscape(value)
	percent := strings.ReplaceAll(query, "+", "%20")
	forms := []string{
		value, toLF(value), toCRLF(value),
		quoted, strings.ReplaceAll(quoted, "/", `\/`),
		strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`).Replace(quoted),
		query, percent, lowerEscapes(percent), url.PathEscape(value),
		// As Python and JavaScript write it.
		strings.ReplaceAll(percent, "%2F", "/"),
		strings.NewReplacer("%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*").Replace(percent),
		// These add the last characters, which depend on what follows the value.
		base64.StdEncoding.EncodeToString([]byte(value)),
		base64.StdEncoding.EncodeToString([]byte(value + "\n")),
		base64.RawURLEncoding.EncodeToString([]byte(value)),
	}
	// The lines of a value are found alone too, as diffs and grep pull them apart.
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if hasRandomPart(line) {
			forms = append(forms, line)
		}
	}
	forms = slices.DeleteFunc(forms, func(form string) bool { return len(form) < minNeedle })
	slices.Sort(forms)
	return slices.Compact(forms)
}

func lowerEscapes(escaped string) string {
	lowered := []byte(escaped)
	for at := range occurrences(escaped, "%") {
		copy(lowered[at:], strings.ToLower(escaped[at:at+3]))
	}
	return string(lowered)
}

// encodings returns a value in hex, and in base64 at each of the three places
// where it can start within a longer text.
func encodings(value string) []string {
	lower := hex.EncodeToString([]byte(value))
	forms := []string{lower, strings.ToUpper(lower)}
	for before := range 3 {
		padded := append(make([]byte, before), value...)
		// Only these characters take all their six bits from the value.
		own := span{(8*before + 5) / 6, 8 * len(padded) / 6}
		forms = append(forms, own.of(base64.StdEncoding.EncodeToString(padded)))
		forms = append(forms, own.of(base64.URLEncoding.EncodeToString(padded)))
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}

// MayHoldKnown reports whether a command has a word, or anything quoted, in which a known value could stand.
func MayHoldKnown(command string) bool {
	isLong := func(word string) bool { return len(word) >= minNeedle }
	return strings.ContainsAny(command, `'"\`) || slices.ContainsFunc(strings.Fields(command), isLong)
}
