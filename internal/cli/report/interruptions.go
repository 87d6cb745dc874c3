package report

import (
	"cmp"
	"slices"
	"strings"

	"picket/internal/cli/why"
)

// maxRemedies is how many ways to quiet one rule are shown.
const maxRemedies = 3

// An interruption is a rule that asked or stopped.
type interruption struct {
	name, reason string // as of its latest call
	counts
	times    int
	remedies []*remedy // the one for most calls first
}

// A remedy is one way to allow some of a rule's calls.
type remedy struct {
	why.Way
	key     string
	example string // the latest of its calls
	project string // of that call
	times   int
}

// interruptions returns the rule that interrupted most first.
func (r *Report) interruptions(rows []*row) (all []*interruption) {
	rows = slices.DeleteFunc(slices.Clone(rows), func(one *row) bool { return !one.interrupted() })
	slices.SortStableFunc(rows, func(a, b *row) int { return b.time.Compare(a.time) })
	byRule := map[string]*interruption{}
	for _, one := range rows {
		counted := map[string]bool{}
		for _, cause := range r.explainer.Causes(one.stop) {
			key := why.RuleOf(cause)
			if counted[key] {
				continue
			}
			counted[key] = true
			if byRule[key] == nil {
				byRule[key] = &interruption{name: r.ruleName(one.stop, cause), reason: cause.Reason}
				all = append(all, byRule[key])
			}
			byRule[key].count(one, r.explainer.Way(one.stop))
		}
	}
	slices.SortStableFunc(all, func(a, b *interruption) int { return cmp.Compare(b.times, a.times) })
	edited := map[string]bool{}
	for _, in := range all {
		in.chooseRemedies(edited)
	}
	return all
}

func (in *interruption) count(one *row, way why.Way) {
	in.add(one)
	in.times++
	key := keyOf(way)
	i := slices.IndexFunc(in.remedies, func(known *remedy) bool { return known.key == key })
	if i < 0 {
		i = len(in.remedies)
		example := strings.TrimSpace(one.entry.Tool + " " + cmp.Or(one.stop.LaterLine(), why.Subject(one.entry)))
		in.remedies = append(in.remedies, &remedy{Way: way, key: key, example: example, project: one.entry.Project})
	}
	in.remedies[i].times++
}

// keyOf is the same for ways that come to the same, though their commands name different entries.
func keyOf(way why.Way) string {
	var parts []string
	for _, step := range way.Steps {
		parts = append(parts, step.Text, cmp.Or(step.Adds, step.Command), step.Lines)
	}
	return strings.Join(parts, "\x00")
}

// chooseRemedies keeps one edit by hand for each rule on the whole page, since a second would clash with the first.
func (in *interruption) chooseRemedies(edited map[string]bool) {
	slices.SortStableFunc(in.remedies, func(a, b *remedy) int { return cmp.Compare(b.times, a.times) })
	var chosen []*remedy
	for _, candidate := range in.remedies {
		edits := editsByHand(candidate.Way)
		clashes := slices.ContainsFunc(edits, func(edit string) bool { return edited[edit] })
		if clashes || len(chosen) == maxRemedies {
			continue
		}
		for _, edit := range edits {
			edited[edit] = true
		}
		chosen = append(chosen, candidate)
	}
	in.remedies = chosen
}

// editsByHand returns the words of each step that edits a rule. They name the rule.
func editsByHand(way why.Way) (edits []string) {
	for _, step := range way.Steps {
		if step.Lines != "" {
			edits = append(edits, step.Text)
		}
	}
	return edits
}

// uncovered is how many of the calls no remedy on the page is for.
func (in *interruption) uncovered() int {
	rest := in.times
	for _, shown := range in.remedies {
		rest -= shown.times
	}
	return rest
}
