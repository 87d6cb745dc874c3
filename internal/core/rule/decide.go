package rule

import (
	"fmt"
	"slices"

	"picket/internal/core/action"
)

// Policy is everything that [Decide] consults.
type Policy struct {
	Sets     []*Set
	Defaults Defaults
	Broken   bool // a policy file did not load, so every call asks at least
}

// Match is one cause of a verdict.
type Match struct {
	Rule    *Rule
	Failure string           // why the rule could not be evaluated, and so counts as matching
	Actions []*action.Action // those that the rule names, if it names any
	Unmet   string           // why the label fails the rule's contract
}

// Decision is a verdict with the matches that have that verdict, in policy
// order. A default appears as a rule of its own, so there is always one.
type Decision struct {
	Verdict Verdict
	Matches []Match
	Sources []Match // whose deltas apply if the call runs
}

// Decide judges a call.
func Decide(policy Policy, call Call) Decision {
	var matches []Match
	for _, set := range policy.Sets {
		for _, r := range set.naming(call.Tool) {
			if match, ok := r.match(call); ok {
				matches = append(matches, match)
			}
		}
	}
	matches, sources := applyContracts(matches, call)
	if !allowsEveryAction(matches, call) {
		matches = slices.DeleteFunc(matches, func(m Match) bool { return m.Rule.Verdict == Allow && m.Actions != nil })
	}
	if !slices.ContainsFunc(matches, func(m Match) bool { return !m.Rule.TightensOnly }) {
		matches = append(matches, byDefault(policy.Defaults, call.Tool))
	}
	if call.Tool.Unlisted {
		matches = append(matches, standing("tool.unlisted", Ask, "The agent does not list this tool, so its source is unknown."))
	}
	if policy.Broken {
		matches = append(matches, standing("policy.broken", Ask, "A policy file does not load, so every call asks. `picket doctor` names the line."))
	}
	return Decision{Verdict: Allow, Sources: sources}.With(matches...)
}

// With adds the matches of another gate. The strictest still wins.
func (d Decision) With(more ...Match) Decision {
	verdict, matches := d.Verdict, slices.Concat(d.Matches, more)
	for _, match := range more {
		verdict = min(verdict, match.Rule.Verdict)
	}
	return Decision{verdict, slices.DeleteFunc(matches, func(m Match) bool { return m.Rule.Verdict != verdict }), d.Sources}
}

// allowsEveryAction reports whether the allow rules together leave no action
// out. What is only guessed or implied goes with the program that causes it.
func allowsEveryAction(matches []Match, call Call) bool {
	var allowed map[*action.Action]bool
	for _, match := range matches {
		if match.Rule.Verdict != Allow {
			continue
		}
		if allowed == nil {
			allowed = map[*action.Action]bool{}
		}
		for _, a := range match.Actions {
			allowed[a] = true
		}
	}
	for i := range call.Actions {
		if a := &call.Actions[i]; !allowed[a] && a.Traits&(action.Guessed|action.Implied) == 0 {
			return false
		}
	}
	return true
}

func byDefault(defaults Defaults, tool Tool) Match {
	source := tool.Source()
	verdict, reason := defaults[source].verdict(tool.ReadOnly), ""
	if verdict != Allow {
		reason = fmt.Sprintf("No rule allows this call, and the default for %s tools is %s.", source, defaults[source])
	}
	if verdict != Allow && defaults[source] == DefaultHints {
		reason = "No rule allows this call, and the tool does not declare itself read-only."
	}
	return standing("default."+source.String(), verdict, reason)
}

// standing makes the match for a cause that no file spells out.
func standing(id string, verdict Verdict, reason string) Match {
	return Match{Rule: &Rule{ID: id, Digest: id, Verdict: verdict, Reason: reason}}
}
