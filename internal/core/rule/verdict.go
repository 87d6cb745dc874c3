package rule

import (
	"slices"

	"picket/internal/base/hint"
)

// Verdict is what a rule says about a call. The smaller is the stricter, so
// min combines verdicts and the zero value stops the call.
type Verdict int

// The verdicts, strictest first.
const (
	Never Verdict = iota
	Ask
	Allow
)

func verdictNames() []string { return []string{"never", "ask", "allow"} }

func (v Verdict) String() string { return verdictNames()[v] }

// MarshalText writes the verdict's name.
func (v Verdict) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads a verdict's name.
func (v *Verdict) UnmarshalText(text []byte) error {
	return parseName(v, "verdict", string(text), verdictNames())
}

// Default says what happens to a call that no rule names. As with [Verdict],
// the smaller is the stricter.
type Default int

// The defaults, strictest first.
const (
	DefaultNever Default = iota
	DefaultAsk
	DefaultHints // allow a tool that declares itself read-only, ask for any other
	DefaultAllow
)

func defaultNames() []string { return []string{"never", "ask", "hints", "allow"} }

func (d Default) String() string { return defaultNames()[d] }

// MarshalText writes the default's name.
func (d Default) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads a default's name.
func (d *Default) UnmarshalText(text []byte) error {
	return parseName(d, "default", string(text), defaultNames())
}

func (d Default) verdict(readOnly bool) Verdict {
	switch {
	case d == DefaultAllow, d == DefaultHints && readOnly:
		return Allow
	case d == DefaultNever:
		return Never
	default:
		return Ask
	}
}

func parseName[T ~int](target *T, what, name string, names []string) error {
	index := slices.Index(names, name)
	if index < 0 {
		return hint.Errorf("unknown %s %q", what, name).With("%s", hint.Choose(name, names))
	}
	*target = T(index)
	return nil
}

// Defaults holds one [Default] for each [call.Source].
type Defaults [3]Default
