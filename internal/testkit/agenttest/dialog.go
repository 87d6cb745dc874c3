package agenttest

import (
	"slices"
	"strings"
)

// A Dialog is a question that an extension put to the user in rpc mode.
type Dialog struct {
	Event
	// Shown is the title and the message, and Options the choices of a select.
	Shown   string
	Options []string
	s       *Session
}

func isDialog(e Event) bool {
	return slices.Contains([]string{"select", "confirm", "input", "editor"}, e.uiMethod())
}

// Dialog waits for the next dialog. It fails if the run settles first.
func (s *Session) Dialog() Dialog {
	s.w.t.Helper()
	dialog, opened := s.NextDialog()
	if !opened {
		s.fail("the run ended without a dialog; results: %q", s.w.Model.Results(""))
	}
	return dialog
}

// NextDialog waits for the next dialog, and reports false if the run settles first.
func (s *Session) NextDialog() (Dialog, bool) {
	s.w.t.Helper()
	event, index := s.await("a dialog", max(s.begun, s.asked), awaitsPerson)
	if !isDialog(event) {
		return Dialog{}, false
	}
	s.asked = index + 1
	d := Dialog{Event: event, Shown: strings.TrimSpace(event.Text("title") + "\n" + event.Text("message")), s: s}
	options, _ := event.Get("options").([]any)
	for _, option := range options {
		text, _ := option.(string)
		d.Options = append(d.Options, text)
	}
	return d, true
}

// Option returns the first option that contains the text.
func (d Dialog) Option(text string) string {
	d.s.w.t.Helper()
	index := slices.IndexFunc(d.Options, func(option string) bool { return strings.Contains(option, text) })
	if index < 0 {
		d.s.fail("no option contains %q: %q", text, d.Options)
	}
	return d.Options[index]
}

// Choose picks the first option that contains the text.
func (d Dialog) Choose(text string) {
	d.s.w.t.Helper()
	d.answer("value", d.Option(text))
}

// Enter answers with the text, whether or not it is an option.
func (d Dialog) Enter(text string) { d.answer("value", text) }

// Confirm answers a yes-or-no dialog.
func (d Dialog) Confirm(yes bool) { d.answer("confirmed", yes) }

// Cancel dismisses the dialog, as Escape does.
func (d Dialog) Cancel() { d.answer("cancelled", true) }

func (d Dialog) answer(key string, value any) {
	d.s.write(Object{"type": "extension_ui_response", "id": d.Text("id"), key: value})
}

// awaitsPerson reports whether Pi will do no more until it is answered or prompted.
func awaitsPerson(e Event) bool { return isDialog(e) || e.Type() == "agent_settled" }
