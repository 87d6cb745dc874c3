package rule

import (
	"fmt"
	"slices"

	"picket/internal/core/action"
	"picket/internal/core/call"
)

// Policy is everything that [Decide] consults.
type Policy struct {
	Sets     []*Set
	Defaults Defaults
	Broken   bool // a policy file did not load, so every call asks at least
}

// Match is a rule that applies to a call.
type Match struct {
	Rule    *Rule
	Failure string           // why the rule could not be evaluated, and so counts as matching
	Actions []*action.Action // those that the rule names, if it names any
	Unmet   string           // why the label fails the rule's contract
}

// Decide judges a call. Where no rule does, a default speaks, so the ruling
// always has a cause.
func Decide(policy Policy, facts Facts) Ruling {
	matches, sources := applyContracts(matchAll(policy.Sets, facts), facts)
	if !allowsEveryAction(matches, facts) {
		matches = slices.DeleteFunc(matches, allowsActions)
	}

	var objections []Objection
	for _, match := range matches {
		objections = append(objections, objectionOf(match))
	}
	if !slices.ContainsFunc(matches, replacesDefault) {
		objections = append(objections, byDefault(policy.Defaults, facts.Tool))
	}
	if facts.Tool.Unlisted {
		const reason = "The agent does not list this tool, so its source is unknown."
		objections = append(objections, Object("tool.unlisted", Ask, reason))
	}
	if policy.Broken {
		objections = append(objections, brokenPolicy())
	}
	return Ruling{Verdict: Allow, Sources: sources}.With(objections...)
}

// brokenPolicy has the person see every call, since what the file was meant to stop is unknown.
func brokenPolicy() Objection {
	const reason = "A policy file does not load, so every call asks. `picket doctor` names the line."
	objection := Object("policy.broken", Ask, reason)
	objection.OnceOnly = true
	objection.General = true
	return objection
}

func matchAll(sets []*Set, facts Facts) (matches []Match) {
	for _, set := range sets {
		for _, r := range set.naming(facts.Tool) {
			if match, ok := r.match(facts); ok {
				matches = append(matches, match)
			}
		}
	}
	return matches
}

func allowsActions(m Match) bool { return m.Rule.Verdict == Allow && m.Actions != nil }

func replacesDefault(m Match) bool { return !m.Rule.TightensOnly }

// allowsEveryAction reports whether the allow rules together leave no action
// out. What is only guessed or implied goes with the program that causes it.
func allowsEveryAction(matches []Match, facts Facts) bool {
	allowed := map[*action.Action]bool{}
	for _, match := range matches {
		if match.Rule.Verdict != Allow {
			continue
		}
		for _, a := range match.Actions {
			allowed[a] = true
		}
	}
	for i := range facts.Actions {
		a := &facts.Actions[i]
		incidental := a.Traits&(action.Guessed|action.Implied) != 0
		if !allowed[a] && !incidental {
			return false
		}
	}
	return true
}

func byDefault(defaults Defaults, tool call.Tool) Objection {
	source := tool.Source()
	chosen := defaults[source]
	needsNoAsk := tool.ReadOnly || tool.Vetting == call.Vetted
	objection := Object("default."+source.String(), chosen.verdict(needsNoAsk), "")
	objection.General = true
	switch {
	case objection.Verdict == Allow:
	case chosen == DefaultHints && tool.Vetting == call.Unvetted:
		objection.Reason = "The agent would run this tool unasked, though the user's own settings do not allow it. " +
			"They can allow it there, or with `picket allow tool`."
	case chosen == DefaultHints:
		objection.Reason = "No rule allows this call, and the tool does not declare itself read-only."
	default:
		objection.Reason = fmt.Sprintf("No rule allows this call, and the default for %s tools is %s.", source, chosen)
	}
	// A line for a built-in tool would allow every command or path, which is more than was asked.
	if objection.Verdict == Ask && source != call.Builtin {
		objection.QuietedBy = []Allowance{AllowTool(tool.Name)}
	}
	return objection
}
