package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"io"
	"slices"
	"strconv"

	// html/template would keep every exported method of every package in the binary.
	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"
)

var (
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

// Write renders the page. Call it once.
func (r *Report) Write(w io.Writer) error {
	r.rankInterruptions()
	for _, session := range r.Sessions {
		slices.Reverse(session.Rows)
		for i := 1; i < len(session.Rows); i++ {
			if session.Rows[i].Label == "" {
				session.Rows[i].Label = session.Rows[i-1].Label
			}
		}
	}
	body := h.Body(
		r.header(),
		r.totals(),
		g.If(len(r.Rules) > 0, rulesTable(r.Rules)),
		timelines(r.Sessions),
		h.Script(g.Raw(pageJS)),
	)
	return h.Doctype(h.HTML(h.Lang("en"), head(), body)).Render(w)
}

func head() g.Node {
	return h.Head(
		h.Meta(h.Charset("utf-8")),
		h.Meta(g.Attr("http-equiv", "Content-Security-Policy"), h.Content(contentPolicy())),
		h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
		h.TitleEl(g.Text("Picket report")),
		h.StyleEl(g.Raw(pageCSS)),
	)
}

// contentPolicy has the browser itself refuse any other script, and any request.
func contentPolicy() string {
	return "default-src 'none'; script-src " + hashSource(pageJS) + "; style-src " + hashSource(pageCSS)
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func (r *Report) header() g.Node {
	facts := h.P(h.Class("quiet"),
		g.Text(r.Made.Format("2 Jan 2006, 15:04 MST")+" · "),
		h.Span(g.If(r.Tampered, h.Class("alarm")), g.Text(r.Journal)),
		g.If(r.Cut, g.Text(" · Only the newest entries fit; narrow it with --since or --session.")),
	)
	return h.Header(
		h.Div(h.H1(g.Text("Picket report")), facts),
		h.Button(h.ID("theme"), h.Type("button"), g.Text("Light or dark")),
	)
}

func (r *Report) totals() g.Node {
	total := func(class string, count int, what string) g.Node {
		return h.Li(g.If(class != "", h.Class(class)), h.B(g.Text(strconv.Itoa(count))), g.Text(" "+what))
	}
	return h.Ul(h.Class("totals"),
		total("", len(r.Sessions), plural(len(r.Sessions), "session")),
		total("", r.Calls, plural(r.Calls, "call")),
		total("asked", r.Asked, "asked"),
		total("stopped", r.Stopped, "stopped"),
		total("redacted", r.Redacted, "redacted"),
	)
}

func plural(count int, noun string) string {
	if count == 1 {
		return noun
	}
	return noun + "s"
}

func rulesTable(rules []*Interruption) g.Node {
	heading := func(text string) g.Node { return h.Th(g.Text(text)) }
	return g.Group{
		h.H2(g.Text("Rules that interrupt most")),
		h.Table(h.Class("rules"),
			h.THead(h.Tr(heading("Rule"), heading("Calls"), heading("To quiet it"))),
			h.TBody(g.Map(rules, ruleRow)),
		),
	}
}

func ruleRow(in *Interruption) g.Node {
	return h.Tr(
		h.Td(ruleButton(in.ID)),
		h.Td(
			h.Meter(h.Max("100"), h.Value(strconv.Itoa(in.Share))),
			g.Textf(" %d", in.Calls),
			h.Br(),
			quiet(g.Textf("%d asked, %d approved, %d stopped", in.Asked, in.Approved, in.Stopped)),
		),
		h.Td(quiet(g.Text(in.Advice)), g.If(in.Lines != "", h.Pre(g.Text(in.Lines)))),
	)
}

func ruleButton(id string) g.Node { return h.Button(h.Class("rule"), h.Type("button"), g.Text(id)) }

func quiet(text g.Node) g.Node { return h.Span(h.Class("quiet"), text) }
