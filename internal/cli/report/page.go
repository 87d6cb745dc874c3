package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"io"
	"strconv"
	"strings"

	// html/template would keep every exported method of every package in the binary.
	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"picket/internal/base/display"
)

var (
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

const dateAndTime = "2 Jan 2006, 15:04"

// Write renders the page.
func (r *Report) Write(w io.Writer) error {
	sessions := r.sessions()
	r.addWork(sessions)
	var rows []*row
	for _, s := range sessions {
		rows = append(rows, s.all()...)
	}
	body := h.Body(
		r.header(),
		h.Main(
			r.notices(),
			totals(sessions, rows),
			r.rulesSection(r.interruptions(rows)),
			r.sessionsSection(sessions),
		),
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
	facts := "Made on " + r.Made.Format(dateAndTime+" MST") + "."
	if !r.Tampered {
		facts += " " + r.Journal + "."
	}
	return h.Header(
		h.Div(h.H1(g.Text("Picket report")), quiet(facts)),
		button(h.ID("theme"), g.Text("Light or dark")),
	)
}

// notices say why the page may not tell everything.
func (r *Report) notices() g.Node {
	notice := func(words string) g.Node { return h.P(h.Class("notice"), prose(words)) }
	var nodes g.Group
	if r.Tampered {
		nodes = append(nodes, h.P(h.Class("alarm"), text(r.Journal)))
	}
	if r.Narrowed != "" {
		nodes = append(nodes, notice("This is only a part of the journal: the page was made with `"+r.Narrowed+"`."))
	}
	if r.cut {
		const format = "Only the newest %d entries fit, so all before %s is left out, also from the counts. " +
			"`picket report --session TEXT` reaches an older session."
		oldest := r.entries[len(r.entries)-1].Time.Local()
		nodes = append(nodes, notice(fmt.Sprintf(format, maxEntries, oldest.Format(dateAndTime))))
	}
	return append(nodes, h.NoScript(notice("The sessions show only with JavaScript. `picket log` prints them too.")))
}

func totals(sessions []*session, rows []*row) g.Node {
	var sum counts
	sum.add(rows...)
	ids := map[string]bool{}
	for _, s := range sessions {
		ids[s.id] = true
	}
	delete(ids, "")
	total := func(filter, class string, count int, what string) g.Node {
		return button(h.Class("total "+class), h.Value(filter), h.B(g.Text(strconv.Itoa(count))), g.Text(" "+what))
	}
	return h.Div(h.Class("totals"),
		total("all", "all", sum.calls, plural(sum.calls, "call")+" in "+display.Count(len(ids), "session")),
		total(asked, asked, sum.asked, "asked"),
		total(stopped, stopped, sum.stopped, "stopped"),
		total("secrets", redacted, sum.secrets, plural(sum.secrets, "secret")+" found"),
	)
}

func plural(count int, noun string) string {
	if count == 1 {
		return noun
	}
	return noun + "s"
}

// text is how words from the journal get onto the page: escaped, and with hidden characters spelt out.
func text(words string) g.Node { return g.Text(display.Line(words)) }

// block is [text] that keeps its line breaks.
func block(words string) g.Node { return g.Text(display.Block(words, "")) }

// prose is [text] with what stands in backquotes set as code.
func prose(words string) g.Node {
	parts := strings.Split(words, "`")
	if len(parts)%2 == 0 {
		return text(words)
	}
	var nodes g.Group
	for i, part := range parts {
		if i%2 == 0 {
			nodes = append(nodes, text(part))
		} else {
			nodes = append(nodes, h.Code(text(part)))
		}
	}
	return nodes
}

func quiet(words string) g.Node { return h.P(h.Class("quiet"), prose(words)) }

func button(children ...g.Node) g.Node { return h.Button(h.Type("button"), g.Group(children)) }

// term is a name that a click searches for.
func term(name string) g.Node { return spaced(button(h.Class("term"), text(name))) }

// copyable shows nothing to copy if the page cannot show it as it is.
func copyable(lines string) g.Node {
	if display.Block(lines, "") != lines {
		return quiet("The line for this holds hidden characters, so it is not shown.")
	}
	return h.Div(h.Class("copyable"), h.Pre(g.Text(lines)), button(h.Class("copy"), h.Aria("label", "Copy")))
}

// spaced keeps the words of neighbouring elements apart, for the eye and for the search.
func spaced(node g.Node) g.Node { return g.Group{g.Text(" "), node} }
