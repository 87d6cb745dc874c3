package report

import (
	"fmt"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"picket/internal/base/display"
	"picket/internal/core/label"
	"picket/internal/core/program"
	"picket/internal/undo"
)

func (r *Report) sessionsSection(sessions []*session) g.Node {
	empty := "Nothing is on record yet. `picket doctor` checks that Picket guards your agents."
	if r.Narrowed != "" {
		empty = "No entry matches those flags."
	}
	return h.Section(h.ID("timelines"),
		h.H2(g.Text("Sessions")),
		r.filters(sessions),
		g.If(len(sessions) == 0, quiet(empty)),
		h.Div(h.ID("sessions")),
		button(h.ID("older"), g.Attr("hidden")),
		h.Template(h.ID("journal"), g.Map(sessions, r.sessionItem)),
	)
}

func (r *Report) filters(sessions []*session) g.Node {
	var projects []string
	for _, s := range sessions {
		if s.project != "" {
			projects = append(projects, r.short(s.project))
		}
	}
	slices.Sort(projects)
	projects = slices.Compact(projects)
	choice := func(kind string) g.Node {
		return h.Label(h.Input(h.Type("radio"), h.Name("kind"), h.Value(kind)), g.Text(" "+kind))
	}
	option := func(project string) g.Node { return h.Option(h.Value(display.Line(project)), text(project)) }
	return h.Form(h.ID("filters"), h.Role("search"), h.AutoComplete("off"),
		h.Input(h.ID("search"), h.Type("search"), h.Aria("label", "Search"),
			h.Placeholder("Search commands, paths and rules")),
		h.FieldSet(h.Aria("label", "Show"), g.Map([]string{"all", asked, stopped, "secrets"}, choice)),
		h.Select(h.Name("project"), h.Aria("label", "Project"), g.If(len(projects) < 2, g.Attr("hidden")),
			h.Option(h.Value(""), g.Text("All projects")), g.Map(projects, option)),
		h.P(h.Class("found"),
			h.Span(h.ID("count"), h.Role("status")),
			button(h.ID("clear"), g.Attr("hidden"), g.Text("Show all"))),
	)
}

// short spells the words that are paths in the home folder with a tilde.
func (r *Report) short(words string) string {
	return strings.ReplaceAll(" "+words, " "+r.home+"/", " ~/")[1:]
}

func (r *Report) sessionItem(s *session) g.Node {
	rows := s.all()
	return h.Details(h.Class("session card"), h.Data("project", display.Line(r.short(s.project))),
		h.Summary(r.sessionName(s), tally(s, rows)),
		g.If(s.project != "", h.Div(h.Class("facts"), hostsReached(s), r.filesChanged(s))),
		button(h.Class("earlier"), g.Attr("hidden")),
		h.Ol(h.Class("rows"), h.TabIndex("-1")),
		// The browser leaves this unparsed. No text can end it early, since every < in one is escaped.
		h.Script(h.Type("text/plain"), g.Map(rows, r.rowItem)),
	)
}

func (r *Report) sessionName(s *session) g.Node {
	name := r.short(s.project)
	switch {
	case s.id == "":
		return h.B(g.Text("Outside any session"))
	case name == "":
		name = "Outside any project"
	}
	facts := []string{s.agent, s.began.Local().Format(dateAndTime), s.id}
	facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })
	return g.Group{h.B(text(name)), spaced(h.Span(h.Class("quiet"), text(strings.Join(facts, " · "))))}
}

func tally(s *session, rows []*row) g.Node {
	var sum counts
	sum.add(rows...)
	return h.Span(h.Class("tally"),
		g.If(label.Plain(s.label) != "", chip(lowered, label.Plain(s.label))),
		g.If(sum.asked > 0, chip(asked, fmt.Sprint(sum.asked, " asked"))),
		g.If(sum.stopped > 0, chip(stopped, fmt.Sprint(sum.stopped, " stopped"))),
		g.If(sum.secrets > 0, chip(redacted, display.Count(sum.secrets, "secret"))),
		h.Span(h.Class("chip matches")),
	)
}

func hostsReached(s *session) g.Node {
	seen, named := s.hosts()
	return h.Div(h.Class("hosts"),
		h.H3(g.Text("Hosts reached")),
		g.If(len(seen)+len(named) == 0, quiet("None on record.")),
		g.If(len(seen) > 0, h.P(g.Map(seen, term))),
		g.If(len(named) > 0, h.P(h.Span(h.Class("quiet"), g.Text("Named by calls that ran:")), g.Map(named, term))),
	)
}

func (r *Report) filesChanged(s *session) g.Node {
	work := s.work
	hasChanges := len(work.Files) > 0 || work.Git
	nodes := g.Group{h.H3(g.Text("Files changed")), r.fileList(work)}
	if work.Git {
		nodes = append(nodes, quiet("Git's commits, branches or index changed."))
	}
	if work.Undone > 0 {
		nodes = append(nodes, quiet("Already taken back: "+display.Count(work.Undone, "call")+"."))
	}
	switch {
	case hasChanges:
		nodes = append(nodes, quiet("To take all of this back, after a preview:"), copyable(r.undoLine(s)))
	case s.isSubagent:
		nodes = append(nodes, quiet("They are listed with the session that started this one."))
	case s.workUnknown != nil:
		nodes = append(nodes, quiet("Not known: "+s.workUnknown.Error()+"."))
	case work.Undone == 0:
		nodes = append(nodes, quiet("None on record."))
	}
	return h.Div(h.Class("files"), nodes)
}

func (r *Report) fileList(work undo.Work) g.Node {
	const unfolded = 5
	item := func(file undo.Item) g.Node {
		return h.Li(h.Span(h.Class("quiet"), text(file.What)), spaced(h.Code(text(r.short(file.Path)))))
	}
	first := work.Files[:min(len(work.Files), unfolded)]
	rest := work.Files[len(first):]
	more := h.Details(
		h.Summary(g.Text(display.Count(len(rest)+work.More, "more file"))),
		h.Ul(g.Map(rest, item)),
		g.If(work.More > 0, quiet(display.Count(work.More, "further file")+" did not fit on this page.")),
	)
	return g.Group{h.Ul(g.Map(first, item)), g.If(len(rest) > 0, more)}
}

// undoLine works in any folder, and whichever sessions have run since.
func (r *Report) undoLine(s *session) string {
	folder := program.Quote([]string{s.project})
	if rest, ok := strings.CutPrefix(s.project, r.home+"/"); ok {
		folder = "~/" + program.Quote([]string{rest})
	}
	words := []string{"picket", "undo", "--session", s.id}
	if strings.HasPrefix(s.id, "-") {
		words = slices.Insert(words, 3, "--")
	}
	return "cd " + folder + " && " + program.Quote(words)
}
