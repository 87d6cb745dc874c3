package rule

import (
	"slices"

	"picket/internal/core/action"
	"picket/internal/core/call"
)

// Targets names actions by program, path or host. Write covers deletes.
type Targets struct {
	Run                 []*action.RunPattern
	Read, Write, Delete []*action.PathPattern
	Connect             []*action.HostPattern

	// Only an exception sets these.
	Lines []action.ExactRun
	// Exact keeps Write from covering deletes, and a folder's name from covering what it holds.
	Exact bool
}

// ActionPattern is the part of a rule that selects actions.
type ActionPattern struct {
	Targets
	Except        Targets       // its paths are the same for Read and Write
	With, Without action.Traits // an action must have all of the first and none of the second
	// Exceptions narrow a built-in rule. Each must surely name the real target.
	Exceptions []Targets
}

// Matches reports whether the action may be one that the pattern names.
func (p *ActionPattern) Matches(a *action.Action) bool {
	if !p.hasTraits(a) {
		return false
	}
	var named bool
	switch a.Kind {
	case action.Run:
		named = slices.ContainsFunc(p.Run, func(r *action.RunPattern) bool { return r.Match(a) }) && !p.Except.Covers(a)
	case action.Connect:
		matches := func(h *action.HostPattern) bool { return h.Match(a) }
		named = slices.ContainsFunc(p.Connect, matches) && !p.Except.Covers(a)
	default:
		named = p.anyPath(a, func(path *action.PathPattern) bool { return path.Match(a, p.Except.Read) })
	}
	return named && !slices.ContainsFunc(p.Exceptions, func(t Targets) bool { return t.Covers(a) })
}

// allows is the test for an allow rule, where every doubt counts the other way.
func (p *ActionPattern) allows(a *action.Action) bool {
	return p.hasTraits(a) && p.Covers(a) && !(&ActionPattern{Targets: p.Except}).Matches(a)
}

func (p *ActionPattern) hasTraits(a *action.Action) bool {
	return a.Traits.Has(p.With) && a.Traits&p.Without == 0
}

// among returns the actions of a call that a rule with this pattern and verdict names.
func (p *ActionPattern) among(facts Facts, verdict Verdict) (named []*action.Action) {
	test := p.Matches
	if verdict == Allow {
		if facts.Tool.Source() != call.Builtin {
			return nil // what an extension's tool does is not known from its name
		}
		test = p.allows
	}
	for i := range facts.Actions {
		if test(&facts.Actions[i]) {
			named = append(named, &facts.Actions[i])
		}
	}
	return named
}

// Covers reports whether the action surely is one of the targets.
func (t *Targets) Covers(a *action.Action) bool {
	switch a.Kind {
	case action.Run:
		return slices.ContainsFunc(t.Run, func(r *action.RunPattern) bool { return r.Covers(a) }) ||
			slices.ContainsFunc(t.Lines, func(e action.ExactRun) bool { return e.Covers(a) })
	case action.Connect:
		return slices.ContainsFunc(t.Connect, func(h *action.HostPattern) bool { return h.Covers(a) })
	}
	if t.Exact {
		return t.anyPath(a, func(path *action.PathPattern) bool { return path.CoversWhole(a) })
	}
	return t.anyPath(a, func(path *action.PathPattern) bool { return path.Covers(a) })
}

func (t *Targets) anyPath(a *action.Action, test func(*action.PathPattern) bool) bool {
	switch a.Kind {
	case action.Read:
		return slices.ContainsFunc(t.Read, test)
	case action.Write:
		return slices.ContainsFunc(t.Write, test)
	case action.Delete:
		return !t.Exact && slices.ContainsFunc(t.Write, test) || slices.ContainsFunc(t.Delete, test)
	}
	return false
}
