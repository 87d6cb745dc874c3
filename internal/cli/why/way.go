package why

import (
	"fmt"
	"slices"
	"strings"

	"picket/internal/confine/profile"
	"picket/internal/core/rule"
	"picket/internal/policy"
	"picket/internal/store"
)

// Way is the narrowest way to allow what was stopped or asked about. All of its steps are needed.
type Way struct {
	Allowed bool   `json:"allowed"` // today's policy lets it pass, so there is nothing to apply
	Steps   []Step `json:"steps"`
}

// Step is one thing to do, or to know.
type Step struct {
	Text    string `json:"text"`              // whole sentences
	Command string `json:"command,omitempty"` // to run as it is, in any folder
	Adds    string `json:"adds,omitempty"`    // the lines of policy that the command writes
	Lines   string `json:"lines,omitempty"`   // to put into a policy file by hand, where Text says
}

// Way has no steps for an entry without causes.
func (x *Explainer) Way(entry store.Entry) Way {
	causes := x.Causes(entry)
	if causes == nil {
		return Way{}
	}
	var way Way
	add := func(steps ...Step) {
		for _, step := range steps {
			if !slices.Contains(way.Steps, step) {
				way.Steps = append(way.Steps, step)
			}
		}
	}
	planned := x.planFor(entry)
	add(x.stepsToEdit(entry, planned)...)
	add(x.stepsForNewFiles(entry, planned)...)
	for _, cause := range causes {
		isPlanned := planned.isReadable && (entry.Exception != "" || cause.Exception != "")
		if !isPlanned {
			add(x.stepsByHand(entry, cause)...)
		}
	}
	if way.Steps == nil {
		return Way{Allowed: true, Steps: []Step{{Text: "Your policy allows this now."}}}
	}
	// To loosen one rule is of no use while another objection stays.
	canBeApplied := func(step Step) bool { return step.Command != "" || step.Lines != "" }
	obstacles := slices.DeleteFunc(slices.Clone(way.Steps), canBeApplied)
	if len(obstacles) > 0 {
		way.Steps = obstacles
	}
	return way
}

// stepsByHand is for a cause that `picket allow` cannot lift. It is empty if the cause is gone.
func (x *Explainer) stepsByHand(entry store.Entry, cause store.Cause) []Step {
	isNever := entry.Verdict == rule.Never.String()
	isFromFile := cause.Source == store.SourceFile || cause.Source == store.SourceUntrusted
	r := x.ruleNow(entry.Project, cause)
	var text string
	switch {
	case entry.Outcome == store.FailedUnseen:
		text = "Run it again with `2>&1 | cat` at its end. Picket then sees the errors, and can name the limit."
	case entry.Outcome == store.Failed:
		text = "No line of `picket allow` lifts this limit. Run the command yourself, outside the sandbox. " +
			"An agent can ask you for one run outside, with the first line `" + profile.OutsideRequest + "`."
	case entry.By == "obligation":
		text = "No rule stands in the way. Mend what the reason names, and try again."
	case r == nil && cause.Source == store.SourceBuiltIn:
		return nil
	case r == nil && isFromFile:
		text = "The rule that stood at " + cause.Place + " has been changed or removed since. Try the call again."
	case isFromFile && !isNever:
		return x.stepsForOwnRule(entry, cause, r)
	case isFromFile && !strings.HasPrefix(r.Digest, cause.Version):
		text = "The rule at " + r.Place + " has been changed since. Try the call again."
	case isFromFile:
		text = "The rule at " + r.Place + " says never, so no approval lifts it. " + doItYourself
	case cause.Source == store.SourcePack:
		text = "An extension registers this rule (" + cause.Place + "), so only its settings can change it."
	case isNever && cause.Source == store.SourceBuiltIn:
		text = "Picket never lets a model do this, and no approval lifts that. " + doItYourself
	case wasOffered(entry):
		text = "The model was offered a way past this. Tell it to take the offer, or do it yourself."
	case isNever && cause.Place != "":
		text = "No approval lifts this. The rule is at " + cause.Place + ". " + doItYourself
	case isNever || entry.Verdict == "":
		text = "No approval lifts this. Do what the reason says, or make the change yourself, outside the agent."
	case cause.OnceOnly:
		text = "Picket asks about this each time, and no line of policy changes that. " + howToAnswer(entry)
	default:
		text = "No line of policy would allow this and nothing more. " + howToAnswer(entry)
	}
	return []Step{{Text: text}}
}

// wasOffered is true of OpenAPPA's stops that come with offers. Any other ask says what settled it.
func wasOffered(entry store.Entry) bool {
	return entry.Verdict == rule.Ask.String() && entry.Outcome == "block" && entry.By == ""
}

const doItYourself = "If you want it done, do it yourself, outside the agent."

func howToAnswer(entry store.Entry) string {
	switch {
	case entry.Held:
		return "Answer with `picket approve` while the call is held, then have the agent try again."
	case entry.By == "no-dialog":
		return "Repeat it in a session that can ask you, or do it yourself."
	}
	return "Say yes when you are asked."
}

// stepsForOwnRule narrows a rule that asks, since no allow rule and no exception beats it.
func (x *Explainer) stepsForOwnRule(entry store.Entry, cause store.Cause, r *rule.Rule) []Step {
	all := x.policyOf(entry.Project).WrittenRules()
	i := slices.IndexFunc(all, func(written policy.WrittenRule) bool { return written.Rule == r })
	if i < 0 || cause.Except == nil {
		text := "The rule at " + r.Place + " asks about this, and only an edit of that rule changes it. "
		return []Step{{Text: text + howToAnswer(entry)}}
	}
	written := all[i]
	missing := slices.DeleteFunc(slices.Clone(cause.Except), func(pattern string) bool {
		return slices.Contains(written.Except, pattern)
	})
	if len(missing) == 0 {
		return nil
	}
	var quoted []string
	for _, pattern := range slices.Concat(written.Except, missing) {
		quoted = append(quoted, fmt.Sprintf("%q", pattern))
	}
	text := "Add this line to the rule at " + r.Place + "."
	if written.HasExcept {
		text = "In the rule at " + r.Place + ", put this in the place of its except key."
	}
	switch {
	case !written.InProject:
		text += " It holds in every project."
	case !r.Untrusted:
		text += " Then run `picket trust` in the project again."
	}
	return []Step{{Text: text, Lines: "except = [" + strings.Join(quoted, ", ") + "]"}}
}
