package cli

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"picket/internal/base/display"
	"picket/internal/core/program"
	"picket/internal/core/rule"
	"picket/internal/guard"
)

const (
	maxCauses      = 5
	maxActions     = 40
	maxActionChars = 200
	excerptChars   = 60
)

// explain prints the verdict, each rule behind it with the part of the command that it names, and the actions.
func explain(command string, decision guard.Decision) {
	colour := colourOf(decision.Verdict.String())
	fmt.Println(paint(colour, decision.Verdict.String()))
	for _, objection := range decision.Ruling.Objections {
		explainObjection(command, objection, colour)
	}
	if decision.Sandbox != "" {
		say("sandbox: %s", decision.Sandbox)
	}
	for _, source := range decision.Ruling.Sources {
		say("  rule %s: after this call, the session %s", source.Rule.Name(), source.Rule.Contract.Delta.Plain())
	}
	if len(decision.Actions) > 0 {
		say("actions")
	}
	for i, a := range decision.Actions {
		if i == maxActions {
			say("  … and %d more, which --json lists", len(decision.Actions)-i)
			break
		}
		text := display.Clip(a.String(), maxActionChars, 1)
		if a.Traits == 0 {
			say("  %s", text)
		} else {
			say("  %s (%s)", text, a.Traits)
		}
	}
}

func explainObjection(command string, objection rule.Objection, colour colour) {
	if objection.Place == "" || objection.Untrusted() {
		say("  rule %s", objection.Name())
	} else {
		say("  rule %s (%s)", objection.ID, objection.Place)
	}
	if objection.Failure != "" {
		say("    counts as a match, since it could not be evaluated: %s", objection.Failure)
	}
	if objection.Reason != "" {
		say("    %s", objection.Reason)
	}
	if objection.Unmet != "" && !objection.Rule.BuiltIn {
		say("    %s", objection.Unmet)
	}
	for _, cause := range objection.Actions[:min(len(objection.Actions), maxCauses)] {
		before, part, after := excerpt(command, cause.Span)
		say("      %s%s%s", before, part, after)
		indent := strings.Repeat(" ", utf8.RuneCountInString(before))
		marks := strings.Repeat("^", max(1, utf8.RuneCountInString(part)))
		fmt.Println("      " + paint(colour, indent+marks+" "+display.Clip(cause.String(), maxActionChars, 1)))
	}
}

// excerpt returns the span's first line, with a little of what stands on either side.
func excerpt(command string, span program.Span) (before, part, after string) {
	lineStart := strings.LastIndexByte(command[:span.Start], '\n') + 1
	line, _, _ := strings.Cut(command[span.Start:], "\n")
	end := min(len(line), span.End-span.Start)
	before = display.ShortenStart(command[lineStart:span.Start], excerptChars)
	part = display.Shorten(line[:end], 2*excerptChars)
	after = display.Shorten(line[end:], excerptChars)
	return display.Line(before), display.Line(part), display.Line(after)
}
