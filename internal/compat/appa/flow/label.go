// Package flow decides what a session may do, given what it has read. It
// implements OpenAPPA's policy version 2.
//
// [Label] and [Requires] are enough for picket.toml rules. For an appa.toml,
// start with [Engine.Propose]. The package has no network, database or clock:
// state comes in as a [Family] and everything else through [Externals]. No
// event ever loosens a label, and a family's size does not depend on how many
// calls it has made.
package flow

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"picket/internal/base/hint"
)

// Rank counts down from the top of a trust chain, so zero is the most trusted.
type Rank uint8

// Below reports whether r is less trusted than floor.
func (r Rank) Below(floor Rank) bool { return r > floor }

// Chain names the ranks, lowest first.
type Chain []string

// DefaultChain is the chain of a policy that declares none.
func DefaultChain() Chain { return Chain{"suspicious", "trusted"} }

// Rank finds a rank by name.
func (c Chain) Rank(name string) (Rank, error) {
	i := slices.Index(c, name)
	if i < 0 {
		return 0, hint.Errorf("unknown trust rank %q", name).With("%s", hint.Choose(name, c))
	}
	return Rank(len(c) - 1 - i), nil
}

// Name returns what the policy calls r.
func (c Chain) Name(r Rank) string { return c[max(0, len(c)-1-int(r))] }

// Describe words a label for a person.
func (c Chain) Describe(l Label) string { return c.Name(l.Trust) + ", " + l.Audience.String() }

// Label sums up all that a session has read. The zero label restricts nothing.
type Label struct {
	Trust    Rank     `json:"trust,omitzero"`
	Audience Audience `json:"audience,omitempty"`
}

// Meet returns the loosest label that is as strict as both.
func (l Label) Meet(other Label) Label {
	return Label{Trust: max(l.Trust, other.Trust), Audience: normalise(slices.Concat(l.Audience, other.Audience))}
}

// Equal compares normal forms.
func (l Label) Equal(other Label) bool {
	return l.Trust == other.Trust && l.Audience.equal(other.Audience)
}

// maxClauses keeps a session's label small: placeholders could add a clause
// with every call.
const maxClauses = 256

// Admit is [Label.Meet] for a stored label: an audience too long to keep
// becomes nobody.
func (l Label) Admit(delta Label) Label {
	met := l.Meet(delta)
	if len(met.Audience) > maxClauses {
		met.Audience = nobody()
	}
	return met
}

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

// Audience is the intersection of its clauses. With none it is public.
type Audience []Clause

func nobody() Audience { return Audience{{}} }

// ParseAudience reads an audience list, which means the union of its entries.
func ParseAudience(entries []string) (Audience, error) {
	if len(entries) == 0 {
		return nil, hint.Errorf("an audience list cannot be empty").With(`name a reader, or write ["public"]`)
	}
	var clause Clause
	for _, entry := range entries {
		switch level := ParseLevel(entry); {
		case entry == "public" && len(entries) == 1:
			return nil, nil
		case entry == "public":
			return nil, hint.Errorf(`"public" must be alone in an audience list`).With("it already includes everyone")
		case level != NoLevel && clause.Level != NoLevel:
			return nil, hint.Errorf(`an audience list takes only one of "self" and "internal"`).With(`"internal" includes "self"`)
		case level != NoLevel:
			clause.Level = level
		case entry == "" || entry == "@":
			return nil, errors.New("an audience entry cannot be empty")
		case entry[0] == '@':
			clause.Groups = append(clause.Groups, entry)
		default:
			clause.Readers = append(clause.Readers, normalReader(entry))
		}
	}
	clause.Groups, clause.Readers = sortedSet(clause.Groups), sortedSet(clause.Readers)
	if len(clause.entries()) != len(entries) {
		return nil, hint.Errorf("an audience list repeats an entry").With("name each reader once")
	}
	return Audience{clause}, nil
}

// Entries returns the list that an audience of at most one clause was read from.
func (a Audience) Entries() []string {
	if len(a) == 0 {
		return []string{"public"}
	}
	return a[0].entries()
}

// String names the readers, for a person. The model is only told counts.
func (a Audience) String() string {
	return a.spell(func(c Clause) string { return strings.Join(c.entries(), ", ") })
}

func (a Audience) count() string {
	return a.spell(func(c Clause) string {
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
	})
}

func (a Audience) spell(clause func(Clause) string) string {
	if len(a) == 0 {
		return "public"
	}
	parts := make([]string, len(a))
	for i, c := range a {
		parts[i] = cmp.Or(clause(c), "nobody")
	}
	return strings.Join(parts, " ∩ ")
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (a Audience) equal(other Audience) bool {
	return slices.EqualFunc(a, other, func(x, y Clause) bool { return x.compare(y) == 0 })
}

func (c Clause) entries() []string {
	entries := slices.Concat(c.Groups, c.Readers)
	if c.Level != NoLevel {
		return append([]string{c.Level.String()}, entries...)
	}
	return entries
}

func (c Clause) compare(other Clause) int {
	return cmp.Or(cmp.Compare(other.Level, c.Level), slices.Compare(c.Groups, other.Groups), slices.Compare(c.Readers, other.Readers))
}

// inside uses no policy facts, so that a normal form does not depend on them.
func (c Clause) inside(other Clause) bool {
	return c.Level <= other.Level && subset(c.Groups, other.Groups) && subset(c.Readers, other.Readers)
}

// plain clauses can be intersected without asking anyone.
func (c Clause) plain() bool {
	return c.Level == NoLevel && len(c.Groups) == 0 &&
		!slices.ContainsFunc(c.Readers, func(reader string) bool { return providerOf(reader) != "" })
}

func normalise(clauses Audience) Audience {
	var kept Audience
	plain := -1
	for _, clause := range clauses {
		switch {
		case !clause.plain():
			kept = append(kept, clause)
			continue
		case plain < 0:
			plain, kept = len(kept), append(kept, clause)
		default:
			kept[plain].Readers = intersect(kept[plain].Readers, clause.Readers)
		}
		if len(kept[plain].Readers) == 0 {
			return nobody()
		}
	}
	slices.SortFunc(kept, Clause.compare)
	kept = slices.CompactFunc(kept, func(a, b Clause) bool { return a.compare(b) == 0 })
	var normal Audience
	for _, clause := range kept {
		if !slices.ContainsFunc(kept, func(other Clause) bool { return other.inside(clause) && other.compare(clause) != 0 }) {
			normal = append(normal, clause)
		}
	}
	return normal
}

func isAddress(reader string) bool {
	local, domain, _ := strings.Cut(reader, "@")
	return local != "" && domain != "" && !strings.Contains(domain, "@") && !strings.ContainsFunc(reader, unicode.IsSpace)
}

func normalReader(reader string) string {
	if !isAddress(reader) {
		return reader
	}
	local, domain, _ := strings.Cut(reader, "@")
	return local + "@" + strings.ToLower(domain)
}

func providerOf(reader string) string {
	if provider, _, found := strings.Cut(reader, ":"); found && !strings.Contains(provider, "@") {
		return provider
	}
	return ""
}

func sortedSet(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func has(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

func subset(names, sorted []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !has(sorted, name) })
}

func intersect(names, sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !has(sorted, name) })
}
