// Package hole marks text that is known only once a command runs.
//
// A hole is a private-use character. Being text itself, it passes through
// variables, pipes, quoting and nested shells, and what is known on either side
// of it is kept.
package hole

import (
	"slices"
	"strings"
)

// The holes.
const (
	Any     = "\uE000" // anything at all
	Foreign = "\uE001" // anything, and it was downloaded or decoded
	Name    = "\uE002" // a plain name that is not empty: a number, a date
	Depth   = "\uE003" // as a path component: whatever find comes across
	secret  = "\uE004"

	Secret       = Any + secret    // a value from a secret manager
	FileText     = Any + Name      // the whole of a file that was there before the command
	ChangedFiles = Any + Any + Any // the names of all files with uncommitted changes
	holePrefix   = "\xEE\x80"      // the bytes with which every hole begins
)

// In reports whether s holds a hole of any kind.
func In(s string) bool { return strings.Contains(s, holePrefix) }

// IsForeign reports whether part of s was downloaded or decoded.
func IsForeign(s string) bool { return strings.Contains(s, Foreign) }

// IsSecret reports whether part of s comes from a secret manager.
func IsSecret(s string) bool { return strings.Contains(s, secret) }

// IsUnknown reports whether part of s could be anything.
func IsUnknown(s string) bool { return strings.Contains(s, Any) || IsForeign(s) }

// StartsUnknown reports whether the start of s could be anything.
func StartsUnknown(s string) bool {
	return strings.HasPrefix(s, Any) || strings.HasPrefix(s, Foreign)
}

// ClimbsOut reports whether cleaning a path could cancel a hole with "..".
func ClimbsOut(name string) bool {
	_, after, _ := strings.Cut(name, holePrefix)
	return strings.Contains(after, "/..")
}

// Derived stands for text computed in an unknown way from the sources.
func Derived(sources ...string) string {
	derived := Any
	if slices.ContainsFunc(sources, IsForeign) {
		derived = Foreign
	}
	if slices.ContainsFunc(sources, IsSecret) {
		derived += secret
	}
	return derived
}

// Fill puts the given text in place of every hole.
func Fill(s, text string) string {
	if In(s) {
		s = strings.ReplaceAll(s, secret, "")
		for _, hole := range [...]string{Any, Foreign, Name, Depth} {
			s = strings.ReplaceAll(s, hole, text)
		}
	}
	return s
}

// Shown returns s for a person, with "…" for each hole.
func Shown(s string) string { return Fill(s, "…") }
