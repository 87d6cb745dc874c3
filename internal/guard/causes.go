package guard

import (
	"maps"
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/core/action"
	"picket/internal/core/label"
	"picket/internal/core/rule"
	"picket/internal/store"
)

// An entry stays small, whatever stood against its call.
const (
	maxCauses      = 8
	maxReasonChars = 800
	versionLength  = 8
)

// interrupts reports whether the call was stopped, or a person was asked about it.
func (c *Case) interrupts(resolved resolution) bool {
	wasSpared := resolved.by == approved || resolved.by == trustedParent
	return c.Ruling.Verdict != rule.Allow && !wasSpared
}

// causes words the objections for the journal. exception holds the lines that would spare them all, if any would.
func (c *Case) causes(exception string) (causes []store.Cause) {
	objections := c.Ruling.Objections
	for _, objection := range objections[:min(len(objections), maxCauses)] {
		cause := store.Cause{
			Rule:     objection.ID,
			Place:    objection.Place,
			Source:   sourceOf(objection.Rule),
			Reason:   c.reasonOf(objection),
			OnceOnly: objection.OnceOnly,
		}
		if objection.Rule != nil && !objection.Rule.BuiltIn {
			cause.Version = objection.Digest[:min(len(objection.Digest), versionLength)]
		}
		if objection.Unmet != "" && !c.Label.Equal(label.Label{}) {
			cause.Label = label.DefaultChain().Describe(c.Label)
		}
		c.locate(objection, &cause)
		c.addRemedies(objection, &cause, exception == "")
		causes = append(causes, cause)
	}
	return causes
}

func sourceOf(r *rule.Rule) string {
	switch {
	case r == nil:
		return ""
	case r.BuiltIn:
		return store.SourceBuiltIn
	case r.Untrusted:
		return store.SourceUntrusted
	case strings.HasPrefix(r.Place, "pack "):
		return store.SourcePack
	}
	return store.SourceFile
}

func (c *Case) reasonOf(objection rule.Objection) string {
	reason := whyOf(objection)
	switch {
	case objection.Failure == "":
	case objection.Untrusted(): // the failure can quote the rule
		reason += " The rule could not be evaluated, so it counts as matching."
	default:
		reason += " The rule could not be evaluated, so it counts as matching: " + objection.Failure + "."
	}
	return display.Clip(c.arguments.HideQuoted(strings.TrimSpace(reason)), maxReasonChars, maxValueLines)
}

// locate finds what in the call an objection is about.
func (c *Case) locate(objection rule.Objection, cause *store.Cause) {
	actions := objection.Actions
	if actions == nil {
		actions = objection.About
	}
	named := actions[:min(len(actions), maxTargets)]
	for _, a := range named {
		cause.Actions = append(cause.Actions, c.actionForJournal(a))
	}
	cause.Actions = slices.Compact(cause.Actions)
	cause.More = len(actions) - len(named)
	switch {
	case len(actions) > 0:
		cause.Excerpt = c.excerptAt(actions[0].Span)
	case objection.Quotes != "":
		cause.Excerpt = c.excerptWith(objection.Quotes)
	case objection.Rule == nil:
		cause.Excerpt = c.excerptWith(c.arguments.PlaceholderIn(objection.Reason))
	case objection.Rule.When != nil:
		cause.Excerpt = c.excerptWhere(objection.Rule.When)
	default:
		cause.Actions = c.matchedArguments(objection.Rule)
	}
}

// actionForJournal gives a run as it was written, since its arguments may hold the values of variables.
func (c *Case) actionForJournal(a *action.Action) string {
	text := a.String()
	if a.Kind == action.Run && a.Note == "" && len(a.Argv) > 0 {
		text = "run " + a.Argv[0]
		if excerpt := c.excerptAt(a.Span); excerpt != nil {
			return "run " + excerpt.Part
		}
	}
	return display.Clip(c.arguments.HideQuoted(text), maxTargetChars, 1)
}

func (c *Case) matchedArguments(r *rule.Rule) (matched []string) {
	args, _ := c.arguments.Value().(map[string]any)
	names := slices.Sorted(maps.Keys(r.Args))
	for _, name := range names[:min(len(names), maxTargets)] {
		matched = append(matched, display.Clip(name+" = "+valueText(args[name]), maxTargetChars, 1))
	}
	return matched
}

// addRemedies notes what would spare one objection, since only now are its actions known in full.
func (c *Case) addRemedies(objection rule.Objection, cause *store.Cause, needsLines bool) {
	if objection.Verdict != rule.Ask {
		return
	}
	alone := c.under(objection)
	if needsLines {
		cause.Exception = alone.proposedLines()
	}
	if alone.onlyDownloads() && len(objection.Actions) <= maxCauses {
		cause.Downloads = alone.newHosts()
	}
	patterns := c.Policy.ProposeExcept(objection)
	text := strings.Join(patterns, "\n")
	if c.arguments.HideQuoted(text) == text && !c.arguments.ShowsIn(text) {
		cause.Except = patterns
	}
}
