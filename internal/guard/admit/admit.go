package admit

import (
	"cmp"
	"strings"

	"picket/internal/base/bulk"
	"picket/internal/core/call"
	"picket/internal/core/scan"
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

	// About only names a call in the journal. It is for a call that is still running, whose files may not be there yet.
	About *Call `json:"about,omitempty"`
}

// Call is the call that some [Content] is the result of.
type Call struct {
	call.Use `json:",inline"`
	// Cwd and Env are where it was made. Without them, it is where the session was opened.
	Cwd string            `json:"-"`
	Env map[string]string `json:"-"`
}

// routeReply is what the model wrote itself.
const routeReply = "reply"

// Text is one string of some [Content].
type Text struct {
	Key     string `json:"key,omitempty"` // the name that it stands under, as in {"password": ...}
	Text    string `json:"text"`
	Partial bool   `json:"partial,omitzero"` // more will follow

	maxFindings int // see [scan.Input]
}

// Admission answers [Content], text for text.
type Admission struct {
	Texts        []Admitted `json:"texts"`
	Hold         bool       `json:"hold,omitzero"` // no partial text will be released
	RefuseImages bool       `json:"refuseImages,omitzero"`
	// Written is set when it has changed. The agent keeps it in memory and sends it
	// with its next opening, so that it is never stored and survives a restart.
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
	scanner, err = s.learnPrinted(scanner, content)
	if err != nil {
		return Admission{}, err
	}
	settings := &s.config.Policy.Current().Admission
	admission := Admission{
		Texts:        make([]Admitted, len(content.Texts)),
		Hold:         settings.HoldMessages,
		RefuseImages: settings.RefuseImages,
	}
	run := admissionRun{session: s, scanner: scanner, content: content}
	run.whole, run.unscanned = scanner.NewSource(content.Whole)
	for i, text := range content.Texts {
		switch {
		case text.Partial && admission.Hold:
		case text.Partial || len(text.Text) <= bulk.Huge:
			admission.Texts[i] = run.admit(text)
		default:
			admission.Texts[i], err = run.admitInPieces(text)
			if err != nil {
				return Admission{}, err
			}
		}
	}
	err = run.record()
	admission.Written = run.written
	return admission, err
}

// An admissionRun is the admission of one [Content].
type admissionRun struct {
	session   *Session
	scanner   *scan.Scanner
	content   Content
	whole     *scan.Source
	unscanned error // why there is no whole

	unrecorded []found
	written    map[string]string
}

func (r *admissionRun) admit(text Text) (admitted Admitted) {
	var findings []found
	sources, unmasked := r.session.sources(r.scanner, r.content.Call, text.Text)
	if err := cmp.Or(r.unscanned, unmasked); err != nil {
		admitted, findings = withholdUnscanned(err)
	} else {
		admitted, findings = admitText(r.scanner, text, append(sources, r.whole))
	}
	if r.content.Fixed && len(findings) > 0 {
		cause := "the detector " + findings[0].Detector +
			" found something in it, and this agent cannot put a placeholder there"
		admitted.Withheld = cmp.Or(admitted.Withheld, findingNotice(cause))
		for _, f := range findings {
			f.Outcome = scan.Deny
		}
	}
	r.unrecorded = append(r.unrecorded, findings...)
	return admitted
}

func (r *admissionRun) record() error {
	written, err := r.session.recordFindings(r.scanner, r.content, r.unrecorded)
	r.unrecorded = nil
	if written != nil {
		r.written = written
	}
	return err
}

// admitText withholds a text that is denied, or cannot be scanned.
func admitText(scanner *scan.Scanner, text Text, sources []*scan.Source) (Admitted, []found) {
	input := scan.Input{Text: text.Text, Name: text.Key, Sources: sources, Partial: text.Partial}
	input.MaxFindings = text.maxFindings
	scanned, err := scanner.Admit(input)
	if err != nil {
		return withholdUnscanned(err)
	}
	var admitted Admitted
	if text.Partial {
		admitted.Lines = strings.Count(scanned.Scanned, "\n")
	}
	if len(scanned.Findings) > 0 {
		admitted.Text = new(scanned.Redacted())
	}
	if denial, denied := scan.Denied(scanned.Findings); denied {
		admitted.Withheld = findingNotice("the policy denies what the detector " + denial.Detector + " found in it")
	}
	return admitted, foundValues(scanned)
}

func withholdUnscanned(err error) (Admitted, []found) {
	withheld := notice(err.Error())
	denial := found{Finding: &scan.Finding{Detector: unscannable, Outcome: scan.Deny}}
	return Admitted{Text: &withheld, Withheld: withheld}, []found{denial}
}

// unscannable stands in for a detector when a text could not be scanned.
const unscannable = "work-budget"
