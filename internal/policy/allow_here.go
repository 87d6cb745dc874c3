package policy

import "slices"

// EntriesHere lists those of [Policy.Entries] that hold in this project.
func (p *Policy) EntriesHere() []Entry {
	isElsewhere := func(entry Entry) bool { return !p.where.holdsHere(entry.Project) }
	return slices.DeleteFunc(slices.Clone(p.entries), isElsewhere)
}
