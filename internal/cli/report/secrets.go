package report

import (
	"cmp"
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/store"
)

// routeOf says how the content of an admission came: as a prompt, a reply, a result and so on.
func routeOf(entry store.Entry) string {
	route, _, _ := strings.Cut(entry.Summary, ": ")
	return route
}

// secretsIn leaves out the stand-in for a text that could not be scanned.
func secretsIn(entry store.Entry) (count int) {
	for _, finding := range entry.Findings {
		if finding.Placeholder != "" {
			count++
		}
	}
	return count + entry.MoreFindings
}

// addFindings makes one row of a result that came in pieces.
func (s *session) addFindings(entry store.Entry) {
	added := newRow(entry)
	added.fate.Words = ""
	added.secrets = secretsIn(entry)
	if routeOf(entry) == "reply" {
		added.secrets = s.countWritten(entry)
	}
	call := s.byCall[entry.Call]
	if call == nil {
		s.place(added)
		return
	}
	added.entry.Source = cmp.Or(entry.Source, call.entry.Summary)
	isEarlierPiece := func(r *row) bool { return r.entry.Kind == entry.Kind && r.entry.Outcome == entry.Outcome }
	i := slices.IndexFunc(call.under, isEarlierPiece)
	if i < 0 {
		s.place(added)
		return
	}
	first := call.under[i]
	first.entry.Findings = slices.Concat(first.entry.Findings, entry.Findings)
	first.entry.MoreFindings += entry.MoreFindings
	first.secrets += added.secrets
}

// countWritten counts a secret that the model wrote once, though it shows in the reply, in the
// arguments of a call, and again in each connection of that call.
func (s *session) countWritten(entry store.Entry) (count int) {
	for _, finding := range entry.Findings {
		if finding.Placeholder != "" && !s.written[finding] {
			s.written[finding] = true
			count++
		}
	}
	if count == 0 {
		return 0
	}
	return count + entry.MoreFindings
}

// describeAdmission returns the words that stand before the entry's source.
func describeAdmission(entry store.Entry) string {
	secrets := display.Count(secretsIn(entry), "secret")
	switch {
	case entry.Outcome != "deny":
		return secrets + " hidden in " + contentOf(entry)
	case secretsIn(entry) == 0:
		return "Too much to scan in " + contentOf(entry)
	}
	return secrets + " in " + contentOf(entry)
}

func contentOf(entry store.Entry) string {
	route := routeOf(entry)
	switch {
	case route == "prompt":
		return "your prompt"
	case route == "reply":
		return "what the model wrote"
	case route == "command":
		return "a command that you typed"
	case route == "shell":
		return "the output of your command"
	case entry.Tool != "":
		return "the result of " + entry.Tool
	}
	return "the session's " + route
}

// whyWithheld is for an admission that let nothing through.
func whyWithheld(entry store.Entry) string {
	switch route := routeOf(entry); {
	case secretsIn(entry) == 0:
		return "What cannot be scanned is kept from the model."
	case strings.HasSuffix(route, "cannot be replaced"):
		return "The agent does not let Picket replace this result, so the turn was stopped before it was sent."
	case route == "prompt":
		return "The prompt was not sent: the policy denies such a secret, or the agent cannot use a placeholder for it."
	}
	return "The policy denies such a secret, so all of the text was kept from the model."
}
