package guard

import (
	"fmt"
	"slices"
	"strings"

	"picket/internal/display"
	"picket/internal/rule"
)

const maxNote = 2000

// refusal tells the model why its call was blocked and what to do next.
func (j *judgement) refusal(by Choice) string {
	tool, rules := display.Line(j.Tool.Name), j.rulesForModel()
	const doNotRetry = "Do not retry it or reach the same end another way"
	switch by {
	case No:
		text := fmt.Sprintf("The user declined this %s call, so it did not run. %s.", tool, doNotRetry)
		if note := strings.TrimSpace(j.Answer.Note); note != "" {
			text += " The user says: " + display.Clip(note, maxNote, maxNote)
		}
		return text
	case timedOut:
		return fmt.Sprintf("Picket asked the user about this %s call, and the dialog timed out with no answer. It did not run. Ask the user before you try it again.", tool)
	case aborted:
		return fmt.Sprintf("The turn was aborted while Picket asked about this %s call. It did not run.", tool)
	case dialogError:
		return fmt.Sprintf("Picket's dialog for this %s call failed, so it did not run. Tell the user, who can run `picket doctor`.", tool)
	case changed:
		return fmt.Sprintf("The arguments of this %s call changed after Picket judged them, so it did not run. Tell the user: another extension may be editing calls.", tool)
	case noDialog:
		return fmt.Sprintf("This %s call needs the user's approval (%s), and this session cannot show a dialog. It did not run. %s; ask the user.%s", tool, rules, doNotRetry, j.reasonForModel())
	default:
		// Here another way is the right one, and the reason names it.
		if !slices.ContainsFunc(j.ruling.Matches, func(m rule.Match) bool { return m.Rule.ID != placeholderRule }) {
			return fmt.Sprintf("Picket blocked this %s call (%s).%s", tool, rules, j.reasonForModel())
		}
		return fmt.Sprintf("Picket blocked this %s call (%s). %s.%s", tool, rules, doNotRetry, j.reasonForModel())
	}
}

func (j *judgement) rulesForModel() string {
	var names []string
	for _, match := range j.ruling.Matches {
		name := "rule " + display.Line(match.Rule.ID)
		if match.Rule.Untrusted {
			name = "a rule in the project's picket.toml"
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// howToAllow ends each refusal that a finding has caused, since a detector can be wrong.
const howToAllow = "If the value is no secret, the user can list it in `allow` under [admission] in picket.toml"

// findingNotice stands in for a text that is withheld for what a detector found in it.
func findingNotice(cause string) string { return notice(cause + ". " + howToAllow) }

func (j *judgement) reasonForModel() string {
	isForFinding := func(m rule.Match) bool { return m.Rule.ID == placeholderRule || m.Rule.ID == deniedRule }
	if slices.ContainsFunc(j.ruling.Matches, isForFinding) {
		return j.firstReason() + " " + howToAllow + "."
	}
	return j.firstReason()
}

func (j *judgement) firstReason() string {
	if i := slices.IndexFunc(j.ruling.Matches, func(m rule.Match) bool { return m.Rule.Reason != "" }); i >= 0 {
		match := j.ruling.Matches[i]
		if match.Actions == nil {
			return " " + display.Line(match.Rule.Reason)
		}
		cause := *match.Actions[0]
		cause.Argv = cause.Argv[:min(len(cause.Argv), 1)] // an argument may hold a variable's value
		return " " + display.Line(fmt.Sprintf("%s (Cause: %s)", match.Rule.Reason, display.Clip(cause.String(), maxTargetChars, 1)))
	}
	return ""
}
