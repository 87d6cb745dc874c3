package label

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"picket/internal/base/sorted"
)

// Level is a built-in audience. Each includes the ones before it.
type Level uint8

// The levels; public is the absence of any clause.
const (
	NoLevel Level = iota
	Self
	Internal
)

func (l Level) String() string { return [...]string{"", "self", "internal"}[l] }

// ParseLevel returns [NoLevel] for anything but "self" and "internal".
func ParseLevel(name string) Level {
	switch name {
	case "self":
		return Self
	case "internal":
		return Internal
	}
	return NoLevel
}

// Clause is the union of a level, groups and readers. Both lists are sorted.
type Clause struct {
	Level   Level    `json:"level,omitzero"`
	Groups  []string `json:"groups,omitempty"` // as written: @name or @provider:selector
	Readers []string `json:"readers,omitempty"`
}

// Inside reports whether other names all that c does. It uses no facts from a
// policy, so that a normal form does not depend on them.
func (c Clause) Inside(other Clause) bool {
	return c.Level <= other.Level && sorted.Subset(c.Groups, other.Groups) && sorted.Subset(c.Readers, other.Readers)
}

func (c Clause) entries() []string {
	entries := slices.Concat(c.Groups, c.Readers)
	if c.Level != NoLevel {
		return append([]string{c.Level.String()}, entries...)
	}
	return entries
}

func (c Clause) names() string { return strings.Join(c.entries(), ", ") }

func (c Clause) counts() string {
	var parts []string
	if c.Level != NoLevel {
		parts = append(parts, c.Level.String())
	}
	if len(c.Groups) > 0 {
		parts = append(parts, plural(len(c.Groups), "group"))
	}
	if len(c.Readers) > 0 {
		parts = append(parts, plural(len(c.Readers), "reader"))
	}
	return strings.Join(parts, " + ")
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (c Clause) compare(other Clause) int {
	return cmp.Or(
		cmp.Compare(other.Level, c.Level),
		slices.Compare(c.Groups, other.Groups),
		slices.Compare(c.Readers, other.Readers),
	)
}

func (c Clause) equal(other Clause) bool { return c.compare(other) == 0 }

// isPlain reports whether the clause can be intersected without asking a provider.
func (c Clause) isPlain() bool {
	hasProvider := func(reader string) bool { return ProviderOf(reader) != "" }
	return c.Level == NoLevel && len(c.Groups) == 0 && !slices.ContainsFunc(c.Readers, hasProvider)
}

// IsAddress reports whether a reader is named by an email address.
func IsAddress(reader string) bool {
	local, domain, _ := strings.Cut(reader, "@")
	hasBothParts := local != "" && domain != ""
	return hasBothParts && !strings.Contains(domain, "@") && !strings.ContainsFunc(reader, unicode.IsSpace)
}

// NormalReader puts the domain of an address in lower case.
func NormalReader(reader string) string {
	if !IsAddress(reader) {
		return reader
	}
	local, domain, _ := strings.Cut(reader, "@")
	return local + "@" + strings.ToLower(domain)
}

// ProviderOf returns the provider of a reader written provider:id, and "" for any other.
func ProviderOf(reader string) string {
	provider, _, found := strings.Cut(reader, ":")
	if !found || strings.Contains(provider, "@") {
		return ""
	}
	return provider
}
