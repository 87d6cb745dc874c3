package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"picket/internal/base/display"
	"picket/internal/base/strictjson"
	"picket/internal/cli/why"
	"picket/internal/store"
)

func (r *Report) rowItem(shown *row) g.Node {
	at := shown.time.Local()
	return h.Li(h.Class(shown.kind()), h.Data("kinds", shown.filters()),
		h.Time(h.Title(at.Format(dateAndTime)), g.Text(at.Format("15:04:05"))),
		chip(shown.kind(), shown.kind()),
		spaced(h.Div(r.headline(shown), outcome(shown), r.explanation(shown), placeholders(shown.entry))),
	)
}

func (r *Report) headline(shown *row) g.Node {
	entry := shown.entry
	switch entry.Kind {
	case store.KindAdmission:
		source := spaced(h.Code(block(r.short(entry.Source))))
		return h.P(text(describeAdmission(entry)), g.If(entry.Source != "", source))
	case store.KindLabel:
		if sentence := why.DescribeLowering(entry); sentence != "" {
			return h.P(text("From here on " + sentence + "."))
		}
		return h.P(text(strings.TrimSpace(entry.Tool + " " + entry.Summary)))
	}
	tool := g.If(entry.Tool != "", g.Group{h.B(text(entry.Tool)), g.Text(" ")})
	if len(entry.Args) == 0 {
		return h.P(tool, prose(r.short(entry.Summary)))
	}
	subject := why.Subject(entry)
	line := g.Group{tool, h.Code(marked(subject, shown.stop.Causes))}
	whole := describeArguments(entry)
	if whole == subject {
		return h.P(line)
	}
	return h.Details(h.Class("whole"), h.Summary(line), spaced(h.Pre(block(whole))))
}

// marked highlights the cause of a stop, if that lies in the subject.
func marked(subject string, causes []store.Cause) g.Node {
	if len(causes) == 0 || !spells(causes[0].Excerpt, subject) {
		return text(subject)
	}
	return markedExcerpt(causes[0].Excerpt)
}

func spells(excerpt *store.Excerpt, subject string) bool {
	return excerpt != nil && excerpt.Before+excerpt.Part+excerpt.After == subject
}

func markedExcerpt(excerpt *store.Excerpt) g.Node {
	return g.Group{text(excerpt.Before), h.Mark(block(excerpt.Part)), text(excerpt.After)}
}

// describeArguments gives each a line, and leaves out the name of a sole one.
func describeArguments(entry store.Entry) string {
	var args map[string]any
	if strictjson.Unmarshal(entry.Args, &args) != nil {
		return string(entry.Args)
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(args)) {
		value, isText := args[name].(string)
		if !isText {
			encoded, _ := strictjson.Marshal(args[name]) // it has just been decoded
			value = string(encoded)
		}
		if len(args) == 1 && isText {
			return value
		}
		lines = append(lines, name+": "+value)
	}
	if len(args) < 2 {
		return string(entry.Args)
	}
	return strings.Join(lines, "\n")
}

func outcome(shown *row) g.Node {
	var parts []string
	if shown.fate.Words != "" {
		parts = append(parts, shown.fate.Words)
	}
	if shown.tries > 1 {
		parts = append(parts, fmt.Sprintf("the model tried %d times", shown.tries))
	}
	if shown.entry.Outcome == "run" {
		switch shown.entry.Sandbox {
		case "outside":
			parts = append(parts, "it ran outside the sandbox")
		case "unavailable":
			parts = append(parts, "it ran with no sandbox, since none is available")
		}
	}
	return g.If(parts != nil, spaced(quiet(strings.Join(parts, "; "))))
}

func field(name string, content ...g.Node) g.Node {
	return spaced(h.P(h.Data("name", name), g.Group(content)))
}

func (r *Report) explanation(shown *row) g.Node {
	entry := shown.stop
	if !shown.interrupted() {
		return nil
	}
	if entry.Kind == store.KindAdmission {
		return field("Why", text(whyWithheld(entry)))
	}
	var nodes g.Group
	for _, cause := range r.explainer.Causes(entry) {
		nodes = append(nodes,
			field("Why", prose(r.short(cause.Reason)), term(r.ruleName(entry, cause))),
			r.causeField(entry, cause),
		)
	}
	return append(nodes, wayToAllow(entry, r.explainer.Way(entry)))
}

func (r *Report) ruleName(entry store.Entry, cause store.Cause) string {
	return r.short(r.explainer.Name(entry, cause))
}

// causeField names the part of the call that the rule objected to, and marks it in its line.
func (r *Report) causeField(entry store.Entry, cause store.Cause) g.Node {
	actions := r.short(strings.Join(cause.Actions, "; "))
	if cause.More > 0 {
		actions += fmt.Sprintf("; and %d more", cause.More)
	}
	var nodes g.Group
	if actions != "" {
		nodes = append(nodes, field("Cause", h.Code(text(actions))))
	}
	excerpt := cause.Excerpt
	if excerpt == nil || spells(excerpt, why.Subject(entry)) {
		return nodes
	}
	name := "In"
	if excerpt.Line > 0 {
		name = fmt.Sprint("Line ", excerpt.Line)
	}
	return append(nodes, field(name, h.Code(markedExcerpt(excerpt))))
}

// wayToAllow leaves edits by hand to `picket why`, since those of two rows would clash.
func wayToAllow(entry store.Entry, way why.Way) g.Node {
	steps := way.Steps
	if len(steps) == 0 {
		return nil
	}
	if editsByHand(way) != nil {
		command := "picket why " + why.ID(entry)
		steps = []why.Step{{Text: "It takes an edit of your rule. This prints the line for it.", Command: command}}
	}
	name := "What you can do"
	if steps[0].Command != "" {
		name = "How to allow it"
	}
	return h.Details(h.Class("way"), h.Summary(h.Data("name", name)), g.Map(steps, stepItem))
}

func placeholders(entry store.Entry) g.Node {
	const mostListed = 50
	if len(entry.Findings) == 0 {
		return nil
	}
	listed := entry.Findings[:min(len(entry.Findings), mostListed)]
	name := "Found in its arguments"
	if entry.Kind == store.KindAdmission {
		name = "Found"
	}
	rest := len(entry.Findings) - len(listed) + entry.MoreFindings
	return field(name,
		g.Map(listed, func(f store.Finding) g.Node { return term(cmp.Or(f.Placeholder, f.Detector)) }),
		g.If(rest > 0, g.Text(" and "+display.Count(rest, "other"))),
	)
}
