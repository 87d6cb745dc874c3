// Package scan finds secrets and personal data in text and puts placeholders
// in their place.
//
// Build a [Scanner] with [New], give it a session's values with
// [Scanner.WithKnown], and call [Scanner.Admit], or [Scanner.Redact] for a text
// just as it is. [Scanner.Releasable] serves streams, a [Source] parts of files,
// and [Scanner.RestoreWrite] and [Scanner.RestoreEdits] put values back.
//
// Text without findings passes byte for byte, whatever its encoding. Redacted
// text has no findings. A scan that would take more than linear time ends in
// [ErrBudget]. The package does no I/O, and a Scanner is safe for concurrent use.
package scan

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// ErrBudget is returned when a text takes too much work to scan. The caller
// must withhold the text.
var ErrBudget = errors.New("the text is too dense with near-matches to scan within the work budget; " +
	"pass it in smaller parts")

// ErrManyFindings is returned for a text with more than [Input.MaxFindings].
var ErrManyFindings = errors.New("the text has too many findings; pass it in smaller parts")

// An Outcome is what a finding does to the content that holds it.
type Outcome string

// The outcomes of a detector.
const (
	Redact Outcome = "redact" // a placeholder stands in for the value
	Deny   Outcome = "deny"   // the content is refused whole
)

// Config describes a [Scanner].
type Config struct {
	Sets          []string   // built-in sets, from [Sets]; empty means none
	Disable       []string   // ids of built-in detectors to leave out; other ids are ignored
	Detectors     []Detector // the user's own
	Markers       []Marker
	AllowValues   []string // values that are never findings
	AllowPatterns []string // the same, as expressions that match a whole value
	Key           []byte   // keys the hash in placeholders; required
}

// A Finding is one match of a detector. Text[Start:End] is the value alone.
type Finding struct {
	Start, End  int
	Detector    string
	Outcome     Outcome
	Placeholder string
	Known       bool // the value is, or overlaps, a known value
}

// A Scanner holds detectors and known values. It never changes once built.
type Scanner struct {
	*detectors
	known       []*needles
	wholeDotenv bool
}

// detectors is what all the scanners derived from one [Config] share.
type detectors struct {
	key           []byte
	builtin       []*builtin
	keywords      func() *automaton
	custom        []*custom
	privateKeys   bool
	knownValues   bool
	dotenvValues  bool
	fixed         []string // fixed placeholders
	allowValues   map[string]bool
	allowPatterns []*regexp.Regexp
}

// New returns a scanner. Built-in detectors are compiled on first need.
func New(c Config) (*Scanner, error) {
	if len(c.Key) == 0 {
		return nil, errors.New("the scanner has no key for placeholders")
	}
	for _, set := range c.Sets {
		if !slices.Contains(Sets(), set) {
			return nil, fmt.Errorf("unknown detector set %q; the sets are %s", set, strings.Join(Sets(), ", "))
		}
	}
	enabled := func(set, id string) bool {
		return slices.Contains(c.Sets, set) && !slices.Contains(c.Disable, id)
	}
	d := &detectors{
		key:          slices.Clone(c.Key),
		privateKeys:  enabled(secretsSet, privateKeyID),
		knownValues:  !slices.Contains(c.Disable, KnownValueID),
		dotenvValues: !slices.Contains(c.Disable, DotenvValueID),
		allowValues:  map[string]bool{},
	}
	for _, b := range catalogue() {
		if enabled(b.set, b.id) {
			d.builtin = append(d.builtin, b)
			d.addFixed(b.fixed)
		}
	}
	d.keywords = sync.OnceValue(func() *automaton { return newAutomaton(d.builtin) })
	for _, own := range c.Detectors {
		compiled, err := own.compile()
		if err != nil {
			return nil, fmt.Errorf("detector %q: %w", own.ID, err)
		}
		d.custom = append(d.custom, compiled)
		d.addFixed(own.Placeholder)
	}
	for _, marker := range c.Markers {
		d.custom = append(d.custom, marker.detectors()...)
	}
	for _, value := range c.AllowValues {
		d.allowValues[toLF(value)] = true
	}
	for _, pattern := range c.AllowPatterns {
		if _, err := regexp.Compile(pattern); err != nil {
			return nil, fmt.Errorf("allowed pattern: %w", err)
		}
		// The longest match is the whole value if any match is.
		re := regexp.MustCompile(pattern)
		re.Longest()
		d.allowPatterns = append(d.allowPatterns, re)
	}
	return &Scanner{detectors: d}, nil
}

func (d *detectors) addFixed(placeholder string) {
	if placeholder != "" && !slices.Contains(d.fixed, placeholder) {
		d.fixed = append(d.fixed, placeholder)
	}
}

func (d *detectors) allows(value string) bool {
	if len(d.allowValues) > 0 && d.allowValues[toLF(value)] {
		return true
	}
	return slices.ContainsFunc(d.allowPatterns, func(re *regexp.Regexp) bool { return re.FindString(value) == value })
}

// Scan returns the findings in text, in order and without overlap. Matches that
// overlap become one finding, which is denied if any of them is.
func (s *Scanner) Scan(text string) ([]Finding, error) {
	return s.newSearch(text).findings()
}

// Redact returns text with a placeholder for each finding, and the findings,
// whose spans refer to the original. The caller refuses text that is [Denied].
func (s *Scanner) Redact(text string) (string, []Finding, error) {
	return s.newSearch(text).redact()
}

// Denied returns the first finding whose outcome is [Deny].
func Denied(findings []Finding) (Finding, bool) {
	for _, f := range findings {
		if f.Outcome == Deny {
			return f, true
		}
	}
	return Finding{}, false
}
