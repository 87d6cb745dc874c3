package label

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/base/sorted"
)

// Audience is the intersection of its clauses. With none it is public.
type Audience []Clause

// Nobody is the audience with no readers.
func Nobody() Audience { return Audience{{}} }

// ParseAudience reads an audience list, which means the union of its entries.
func ParseAudience(entries []string) (Audience, error) {
	if len(entries) == 0 {
		return nil, hint.Errorf("an audience list cannot be empty").With(`name a reader, or write ["public"]`)
	}
	if len(entries) == 1 && entries[0] == "public" {
		return nil, nil
	}
	var clause Clause
	for _, entry := range entries {
		if err := clause.add(entry); err != nil {
			return nil, err
		}
	}
	clause.Groups = sorted.Set(clause.Groups)
	clause.Readers = sorted.Set(clause.Readers)
	if len(clause.entries()) != len(entries) {
		return nil, hint.Errorf("an audience list repeats an entry").With("name each reader once")
	}
	return Audience{clause}, nil
}

func (c *Clause) add(entry string) error {
	level := ParseLevel(entry)
	switch {
	case entry == "public":
		return hint.Errorf(`"public" must be alone in an audience list`).With("it already includes everyone")
	case level != NoLevel && c.Level != NoLevel:
		return hint.Errorf(`an audience list takes only one of "self" and "internal"`).
			With(`"internal" includes "self"`)
	case level != NoLevel:
		c.Level = level
	case entry == "" || entry == "@":
		return errors.New("an audience entry cannot be empty")
	case entry[0] == '@':
		c.Groups = append(c.Groups, entry)
	default:
		c.Readers = append(c.Readers, NormalReader(entry))
	}
	return nil
}

// Entries returns the list that an audience of at most one clause was read from.
func (a Audience) Entries() []string {
	if len(a) == 0 {
		return []string{"public"}
	}
	return a[0].entries()
}

// String names the readers, for a person.
func (a Audience) String() string { return a.describe(Clause.names) }

// Counts says how many readers there are, for the model, which is not told their names.
func (a Audience) Counts() string { return a.describe(Clause.counts) }

func (a Audience) describe(clause func(Clause) string) string {
	if len(a) == 0 {
		return "public"
	}
	parts := make([]string, len(a))
	for i, c := range a {
		parts[i] = cmp.Or(clause(c), "nobody")
	}
	return strings.Join(parts, " ∩ ")
}

// Equal compares normal forms.
func (a Audience) Equal(other Audience) bool { return slices.EqualFunc(a, other, Clause.equal) }

// Within reports whether every reader of a is one of outer, given a test of
// whether one clause lies inside another.
func (a Audience) Within(outer Audience, inside func(inner, outer Clause) bool) bool {
	for _, wide := range outer {
		if !slices.ContainsFunc(a, func(narrow Clause) bool { return inside(narrow, wide) }) {
			return false
		}
	}
	return true
}

// normalise intersects the plain clauses, sorts all, and drops those that add nothing.
func normalise(clauses Audience) Audience {
	var kept Audience
	plain := -1 // the index in kept of the one plain clause
	for _, clause := range clauses {
		switch {
		case !clause.isPlain():
			kept = append(kept, clause)
		case plain < 0:
			plain = len(kept)
			kept = append(kept, clause)
		default:
			kept[plain].Readers = sorted.Intersect(kept[plain].Readers, clause.Readers)
		}
	}
	if plain >= 0 && len(kept[plain].Readers) == 0 {
		return Nobody()
	}
	slices.SortFunc(kept, Clause.compare)
	kept = slices.CompactFunc(kept, Clause.equal)

	var normal Audience
	for _, clause := range kept {
		isNarrower := func(other Clause) bool { return other.Inside(clause) && !other.equal(clause) }
		if !slices.ContainsFunc(kept, isNarrower) {
			normal = append(normal, clause)
		}
	}
	return normal
}
