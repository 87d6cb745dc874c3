package report

import (
	"fmt"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"picket/internal/base/display"
	"picket/internal/cli/why"
)

// unfoldedRules leaves the sessions within reach.
const unfoldedRules = 3

func (r *Report) rulesSection(all []*interruption) g.Node {
	if len(all) == 0 {
		return nil
	}
	list := func(rules []*interruption) g.Node { return h.Ul(h.Class("rules"), g.Map(rules, r.ruleItem)) }
	first := all[:min(len(all), unfoldedRules)]
	rest := all[len(first):]
	more := h.Details(h.Class("more-rules"), h.Summary(g.Text(display.Count(len(rest), "more rule"))), list(rest))
	return h.Section(
		h.H2(g.Text("What interrupts most, and how to quiet it")),
		h.Div(h.Class("card"), list(first), g.If(len(rest) > 0, more)),
	)
}

func (r *Report) ruleItem(in *interruption) g.Node {
	tally := func(count int, kind string) g.Node { return g.If(count > 0, chip(kind, fmt.Sprint(count, " ", kind))) }
	rest := "For " + display.Count(in.uncovered(), "other call") + ", click the rule's name: each row says how."
	return h.Li(
		h.Div(
			h.P(term(in.name), tally(in.asked, asked), tally(in.stopped, stopped)),
			h.P(prose(r.short(in.reason))),
		),
		h.Div(g.Map(in.remedies, r.remedyItem), g.If(in.uncovered() > 0, quiet(rest))),
	)
}

func (r *Report) remedyItem(shown *remedy) g.Node {
	calls := h.P(h.Class("quiet"),
		g.Text("For "),
		h.Code(text(shown.example)),
		g.If(shown.project != "", text(" in "+r.short(shown.project))),
		g.If(shown.times > 1, g.Text(", and "+display.Count(shown.times-1, "more call"))),
	)
	return h.Div(h.Class("remedy"), calls, g.Map(shown.Steps, stepItem))
}

func stepItem(step why.Step) g.Node {
	adds := h.Details(h.Class("adds"), h.Summary(h.Data("name", "What it adds")), h.Pre(block(step.Adds)))
	return g.Group{
		spaced(h.P(prose(step.Text))),
		g.If(step.Command != "", spaced(copyable(step.Command))),
		g.If(step.Adds != "", spaced(adds)),
		g.If(step.Lines != "", spaced(copyable(step.Lines))),
	}
}

func chip(kind, words string) g.Node { return spaced(h.Span(h.Class("chip "+kind), text(words))) }
