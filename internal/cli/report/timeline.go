package report

import (
	"cmp"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"
)

// openSessions is how many of the latest sessions start unfolded.
const openSessions = 3

func timelines(sessions []*Session) g.Node {
	nodes := g.Group{
		h.H2(g.Text("Sessions")),
		filters(),
		h.P(h.ID("nothing"), h.Class("quiet"), g.If(len(sessions) > 0, g.Attr("hidden")), g.Text("Nothing to show.")),
	}
	for i, session := range sessions {
		nodes = append(nodes, h.Details(h.Class("session"), g.If(i < openSessions, g.Attr("open")),
			sessionSummary(session),
			h.Ol(g.Map(session.Rows, rowItem)),
		))
	}
	return nodes
}

func filters() g.Node {
	checkbox := func(kind string) g.Node {
		return h.Label(h.Class(kind), h.Input(h.Type("checkbox"), h.Value(kind), h.Checked()), g.Text(" "+kind))
	}
	search := h.Input(
		h.ID("search"),
		h.Type("search"),
		h.Placeholder("Search commands, paths, rules, projects"),
		h.Aria("label", "Search"),
	)
	kinds := []string{"allowed", "asked", "stopped", "redacted", "label", "other"}
	return h.Div(h.Class("filters"), search, g.Map(kinds, checkbox))
}

func sessionSummary(s *Session) g.Node {
	chip := func(class string, text g.Node) g.Node { return spaced(h.Span(h.Class("chip "+class), text)) }
	tally := func(count int, kind string) g.Node {
		return g.If(count > 0, chip(kind, g.Textf("%d %s", count, kind)))
	}
	return h.Summary(
		h.B(g.Text(cmp.Or(s.Project, "Outside any project"))),
		spaced(quiet(g.Textf("%s · %s · %s", s.Agent, s.Rows[0].Time.Format("2 Jan 15:04"), s.ID))),
		h.Span(h.Class("tally"),
			g.If(s.Label != "", chip("label", g.Text(s.Label))),
			tally(s.Asked, "asked"),
			tally(s.Stopped, "stopped"),
			tally(s.Redacted, "redacted"),
		),
	)
}

func rowItem(row Row) g.Node {
	class := row.Kind
	if row.Label != "" {
		class += " lowered"
	}
	kinds := row.Kind
	if row.Asked {
		kinds += " asked"
	}
	return h.Li(h.Class(class), h.Data("kinds", kinds),
		h.Time(h.Title(row.Time.Format("2 Jan 2006")), g.Text(row.Time.Format("15:04:05"))),
		spaced(h.Span(h.Class("chip"), g.Text(row.Kind))),
		spaced(rowText(row)),
		spaced(h.Span(h.Class("standing"), g.Text(row.Label))),
	)
}

func rowText(row Row) g.Node {
	text := g.Text(row.Text)
	if row.Args != "" {
		text = h.Details(h.Summary(h.Code(text)), h.Pre(g.Text(row.Args)))
	}
	return h.Div(
		g.If(row.Tool != "", g.Group{h.B(g.Text(row.Tool)), g.Text(" ")}),
		text,
		g.If(row.Outcome != "", spaced(h.I(g.Text(row.Outcome)))),
		g.If(row.Sandbox != "", spaced(h.I(g.Text("sandbox: "+row.Sandbox)))),
		g.Map(row.Rules, func(id string) g.Node { return spaced(ruleButton(id)) }),
	)
}

// spaced keeps the words of neighbouring elements apart, for the eye and for the search.
func spaced(node g.Node) g.Node { return g.Group{g.Text(" "), node} }
