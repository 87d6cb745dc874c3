package rule

import (
	"slices"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/label"
)

// Contract is what a rule carries in place of a verdict.
type Contract struct {
	// Delta is what a matching call brings into the session.
	Delta label.Label
	// Requires lists alternatives. A matching call asks if the label meets none.
	Requires []label.Requires
}

func (c *Contract) String() string {
	var parts []string
	if !c.Delta.Equal(label.Label{}) {
		parts = append(parts, "lowers the label to ("+label.DefaultChain().Describe(c.Delta)+")")
	}
	if c.Requires != nil {
		parts = append(parts, "asks unless its requires holds")
	}
	return strings.Join(parts, ", ")
}

// Unmet tells a person why a label meets none of the alternatives. It is empty if the label meets one.
func (c *Contract) Unmet(current label.Label) string {
	var gaps []label.Gap
	for _, requires := range c.Requires {
		unmet := requires.GapsByName(current)
		if len(unmet) == 0 {
			return ""
		}
		gaps = append(gaps, unmet...)
	}
	return current.ExplainPlainly(gaps)
}

// applyContracts takes the matches of rules with contracts out of matches, and
// puts back those whose requirement is not met. Sources are those with a delta.
func applyContracts(matches []Match, facts Facts) (kept, sources []Match) {
	for _, match := range matches {
		if contract := match.Rule.Contract; contract != nil && !contract.Delta.Equal(label.Label{}) {
			sources = append(sources, match)
		}
	}
	var order *callOrder
	for _, match := range matches {
		switch contract := match.Rule.Contract; {
		case contract == nil:
		case match.Actions == nil:
			match.Unmet = contract.Unmet(facts.Label)
			if match.Unmet == "" {
				continue
			}
		default:
			if order == nil {
				order = newCallOrder(facts, sources)
			}
			match.Actions = slices.DeleteFunc(slices.Clone(match.Actions), func(sink *action.Action) bool {
				unmet := contract.Unmet(order.labelAt(sink))
				if unmet != "" {
					match.Unmet = unmet
				}
				return unmet == ""
			})
			if len(match.Actions) == 0 {
				continue
			}
		}
		kept = append(kept, match)
	}
	return kept, sources
}

// callOrder says which sources of a call count before a sink in the same call.
// All do, wherever they stand, since loops and pipes make the written order no
// guide. But a program's request goes out before its own reply comes in.
type callOrder struct {
	label   label.Label
	sources []Match
	request map[*action.Action]*action.Action // the run that a run or connect is part of
}

func newCallOrder(facts Facts, sources []Match) *callOrder {
	order := &callOrder{
		label:   facts.Label,
		sources: slices.Clone(sources),
		request: map[*action.Action]*action.Action{},
	}
	var run *action.Action
	for i := range facts.Actions {
		a := &facts.Actions[i]
		if a.Kind == action.Run {
			run = a
		}
		order.request[a] = a
		if run != nil && a.Kind == action.Connect {
			order.request[a] = run
		}
	}
	sameRequest := func(a, b *action.Action) bool { return order.request[a] == order.request[b] }
	for i, source := range sources {
		// With one action for each request, the search in labelAt ends by the second.
		distinct := slices.CompactFunc(slices.Clone(source.Actions), sameRequest)
		order.sources[i].Actions = distinct
	}
	return order
}

func (o *callOrder) labelAt(sink *action.Action) label.Label {
	label := o.label
	for _, source := range o.sources {
		if slices.ContainsFunc(source.Actions, func(a *action.Action) bool { return o.request[a] != o.request[sink] }) {
			label = label.Meet(source.Rule.Contract.Delta)
		}
	}
	return label
}
