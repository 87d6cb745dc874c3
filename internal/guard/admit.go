package guard

import (
	"cmp"
	"fmt"
	"strings"

	"picket/internal/scan"
)

// Content is text on its way into a session's history, screen or requests.
type Content struct {
	Route string `json:"route"` // how it came: prompt, reply, result and so on
	Texts []Text `json:"texts"`
	// Fixed says that the agent can only pass or drop the texts, so any finding denies.
	Fixed bool `json:"-"`

	// What the texts may have been cut from. A finding in there is hidden even
	// where only a part of it shows.
	Call  *Call  `json:"call,omitempty"` // the files that this call read
	Whole string `json:"whole,omitempty"`
}

// routeReply is what the model wrote itself.
const routeReply = "reply"

// Text is one string of some [Content].
type Text struct {
	Key     string `json:"key,omitempty"` // the name that it stands under, as in {"password": ...}
	Text    string `json:"text"`
	Partial bool   `json:"partial,omitzero"` // more will follow
}

// Admission answers [Content], text for text.
type Admission struct {
	Texts        []Admitted `json:"texts"`
	Hold         bool       `json:"hold,omitzero"` // no partial text will be released
	RefuseImages bool       `json:"refuseImages,omitzero"`
	// Written is set when it has changed. The agent keeps it in memory and sends it
	// with its next [Opening], so that it is never stored and survives a restart.
	Written map[string]string `json:"written,omitzero"`
}

// Admitted is what may stand in a text's place.
type Admitted struct {
	Text     *string `json:"text,omitzero"`      // nil if it passes unchanged
	Withheld string  `json:"withheld,omitempty"` // the notice that must replace all that holds it
	// Lines is how many lines of a partial text are released. Text covers only
	// those; the rest must be sent again with what follows.
	Lines int `json:"lines,omitzero"`
}

// Admit scans content, and records what it finds before it answers.
func (s *Session) Admit(content Content) (Admission, error) {
	scanner, err := s.Scanner()
	if err != nil {
		return Admission{}, err
	}
	settings := &s.policy.Current().Admission
	admission := Admission{Texts: make([]Admitted, len(content.Texts)), Hold: settings.HoldMessages, RefuseImages: settings.RefuseImages}
	whole, unscanned := scanner.NewSource(content.Whole)
	var all []found
	for i, text := range content.Texts {
		admitted := &admission.Texts[i]
		if text.Partial && admission.Hold {
			continue
		}
		if text.Partial {
			text.Text = text.Text[:scanner.ReleasableAsShown(text.Text)]
			admitted.Lines = strings.Count(text.Text, "\n")
		}
		var redacted, withheld string
		var findings []found
		if unscanned != nil {
			redacted, withheld, findings = withholdUnscanned(unscanned)
		} else {
			sources := append(s.sources(scanner, content.Call, text.Text), whole)
			redacted, withheld, findings = admitText(scanner, text, sources)
		}
		admitted.Withheld = withheld
		if content.Fixed && len(findings) > 0 {
			admitted.Withheld = cmp.Or(withheld, notice("the detector "+findings[0].Detector+" found something in it, and this agent cannot put a placeholder there"))
			for i := range findings {
				findings[i].Outcome = scan.Deny
			}
		}
		if redacted != text.Text {
			admitted.Text = &redacted
		}
		all = append(all, findings...)
	}
	admission.Written, err = s.recordFindings(scanner, content, all)
	return admission, err
}

// admitText returns a notice too if the text is denied, or cannot be scanned.
func admitText(scanner *scan.Scanner, text Text, sources []*scan.Source) (redacted, withheld string, findings []found) {
	redacted, findings, err := redactPart(scanner, text, sources)
	if err != nil {
		return withholdUnscanned(err)
	}
	for _, f := range findings {
		if f.Outcome == scan.Deny {
			return redacted, notice("the policy denies what the detector " + f.Detector + " found in it"), findings
		}
	}
	return redacted, "", findings
}

func withholdUnscanned(err error) (redacted, withheld string, findings []found) {
	withheld = notice(err.Error())
	return withheld, withheld, []found{{Finding: scan.Finding{Detector: unscannable, Outcome: scan.Deny}}}
}

// unscannable stands in for a detector when a text could not be scanned.
const unscannable = "work-budget"

func notice(cause string) string { return fmt.Sprintf("[Picket withheld this: %s.]", cause) }

// Scanner returns the session's scanner, with the values that it knows.
func (s *Session) Scanner() (*scan.Scanner, error) {
	scanner, err := s.policy.Current().Scanner(s.guard.placeholderKey)
	if err != nil {
		return nil, err
	}
	return s.known.Scanner(scanner, s.guard.heldKeys()...), nil
}
