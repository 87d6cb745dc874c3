package admit

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/display"
	"picket/internal/base/strictjson"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/core/scan"
	"picket/internal/store"
)

// Arguments is a call's input as a person or the journal may see it.
type Arguments struct {
	scanner  *scan.Scanner
	admitted any
	findings []found
	failure  error
}

// NewArguments scans a call's input.
func NewArguments(scanner *scan.Scanner, input any) *Arguments {
	a := &Arguments{scanner: scanner}
	a.admitted = strictjson.MapStrings(input, func(key, text string) string {
		redacted, findings, err := redact(scanner, Text{Key: key, Text: text}, nil)
		if err != nil {
			a.failure = err
			return notice(err.Error())
		}
		a.findings = append(a.findings, findings...)
		return redacted
	})
	return a
}

// Value is the input, with placeholders in place of its findings.
func (a *Arguments) Value() any { return a.admitted }

// Clean reports whether nothing was found.
func (a *Arguments) Clean() bool { return len(a.findings) == 0 }

// ShowsIn reports whether a text holds a value that was found, perhaps only by its context.
func (a *Arguments) ShowsIn(text string) bool {
	for _, f := range a.findings {
		if strings.Contains(text, f.value) {
			return true
		}
	}
	return false
}

// Name is [Name] under the scanner of the arguments.
func (a *Arguments) Name(name string) string { return Name(a.scanner, name) }

// Objections refuses arguments that the policy denies, or that cannot be scanned.
func (a *Arguments) Objections() []rule.Objection {
	if a.failure != nil {
		return object("admission.unscannable", rule.Never, "Its arguments cannot be scanned: "+a.failure.Error()+".")
	}
	for _, f := range a.findings {
		if f.Outcome == scan.Deny {
			reason := "The policy denies what the detector " + f.Detector + " found in its arguments. Leave that out."
			objections := object("admission.denied", rule.Never, reason+" "+howToAllow+".")
			objections[0].Quotes = f.Placeholder
			return objections
		}
	}
	return nil
}

// Hide puts placeholders into a text that may have been cut from wholes.
func (a *Arguments) Hide(text string, wholes ...string) string {
	hidden, _, err := redact(a.scanner, Text{Text: text}, wholes)
	if err != nil {
		return notice(err.Error())
	}
	return hidden
}

// HideQuoted is [Arguments.Hide] for a text that may quote the arguments.
func (a *Arguments) HideQuoted(text string) string {
	for _, f := range a.findings[:min(len(a.findings), maxListedFindings)] {
		text = strings.ReplaceAll(text, f.value, f.Placeholder) // it may be a finding only in its context
	}
	return a.Hide(text)
}

// PlaceholderIn returns the first placeholder in a text, or "".
func (a *Arguments) PlaceholderIn(text string) string {
	if all := a.scanner.Placeholders(text); len(all) > 0 {
		return all[0].Text
	}
	return ""
}

// HideIn admits actions that have been judged. They quote the arguments, and
// the values of the variables that those name.
func (a *Arguments) HideIn(actions []action.Action) {
	hide := a.HideQuoted
	for i := range actions {
		act := &actions[i]
		act.Argv = slices.Clone(act.Argv)
		for k, word := range act.Argv {
			act.Argv[k] = hide(word)
		}
		act.Path = hide(act.Path)
		act.Host = hide(act.Host)
		act.Note = hide(act.Note)
	}
}

// A journal entry stays small, whatever the call.
const (
	maxJournalText = 2000
	maxJournalArgs = 8000
)

// Record adds the admitted arguments and their findings to a journal entry.
func (a *Arguments) Record(entry *store.Entry, op call.Op) {
	entry.Args = a.clipped()
	entry.Summary = display.Clip(a.subject(op), 200, 1)
	distinct := map[store.Finding]bool{}
	for _, f := range a.findings {
		distinct[f.listed()] = true
		entry.Findings = withListed(entry.Findings, f)
	}
	entry.MoreFindings = len(distinct) - len(entry.Findings)
}

func (a *Arguments) clipped() jsontext.Value {
	clip := func(_, text string) string { return display.Clip(text, maxJournalText, maxJournalText) }
	text, err := strictjson.Marshal(strictjson.MapStrings(a.admitted, clip))
	if err == nil && len(text) > maxJournalArgs {
		text, err = strictjson.Marshal(display.Clip(string(text), maxJournalText, 1))
	}
	if err != nil {
		return nil
	}
	return text
}

// subject is the argument that says most about a call.
func (a *Arguments) subject(op call.Op) string {
	args, _ := a.admitted.(map[string]any)
	for _, name := range []string{"command", "path", "url", "pattern"} {
		text, _ := args[name].(string)
		if _, isPatch := op.(call.Patch); isPatch {
			text = strings.Join(action.PatchedFiles(text), ", ")
		}
		if text != "" {
			return text
		}
	}
	return ""
}
