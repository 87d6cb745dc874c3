package shell

import (
	"slices"

	"picket/internal/core/hole"
)

// states is every way that the shell may stand. None means "not reached".
type states []*state

func orElse(s, fallback states) states {
	if len(s) == 0 {
		return fallback
	}
	return s
}

// outcome is how the shell may stand after a statement succeeds, and after it fails.
type outcome struct {
	ok, failed states
	// routine marks a step such as mkdir, after which an && chain is taken to go on.
	routine bool
}

func (o outcome) inChain() outcome {
	if o.routine {
		return outcome{ok: o.ok}
	}
	return o
}

func either(s states) outcome { return outcome{ok: s, failed: s} }

func (a *analyzer) after(o outcome) states { return a.union(o.ok, o.failed) }

func (a *analyzer) both(x, y outcome) outcome {
	return outcome{ok: a.union(x.ok, y.ok), failed: a.union(x.failed, y.failed)}
}

// union keeps the states apart while they are few, and then only their folders.
func (a *analyzer) union(x, y states) states {
	if len(x) == 0 {
		return y
	}
	for _, s := range y {
		if !slices.ContainsFunc(x, func(t *state) bool { return *t == *s }) {
			x = append(slices.Clip(x), s)
		}
	}
	if len(x) > 1 && a.spent() {
		return x[:1]
	}
	if len(x) <= maxStates {
		return x
	}
	return a.mergeByFolder(x)
}

func (a *analyzer) mergeByFolder(all states) states {
	var merged states
	for _, s := range all {
		i := slices.IndexFunc(merged, func(t *state) bool { return t.cwd == s.cwd })
		switch {
		case i >= 0:
			merged[i] = a.merge(merged[i], s)
		case len(merged) < maxStates:
			merged = append(merged, s)
		default:
			merged[maxStates-1] = a.merge(merged[maxStates-1], s).in(unknownFolder)
		}
	}
	return merged
}

// merge returns a state in which the variables that x and y disagree on are unknown.
func (a *analyzer) merge(x, y *state) *state {
	merged := x
	checked := map[string]bool{}
	// Walk back along the longer chain until the two meet.
	for p, q := x.vars, y.vars; p != q && !a.spent(); p = p.older {
		if p.length() < q.length() {
			p, q = q, p
		}
		a.spend(1)
		if checked[p.name] {
			continue
		}
		checked[p.name] = true
		ours, _ := a.values(x, p.name)
		theirs, _ := a.values(y, p.name)
		unknown := hole.Derived(slices.Concat(ours, theirs)...)
		if !slices.Equal(ours, theirs) && !slices.Equal(ours, []string{unknown}) {
			merged = merged.set(p.name, unknown)
		}
	}
	return merged
}
