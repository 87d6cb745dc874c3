package cli

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"picket/internal/base/display"
	"picket/internal/cli/why"
	"picket/internal/store"
)

const indent = "  "

func (e explanation) print() {
	if e.Message != "" {
		sayWrapped(0, e.Message)
		return
	}
	fmt.Println(paint(dim, e.origin()))
	printHeading("What")
	e.printCall()
	if e.Causes != nil || e.Entry.Findings != nil {
		printHeading("Why")
		e.printCauses()
	}
	printHeading("What became of it")
	printProse(strings.ToUpper(e.Fate.Words[:1]) + e.Fate.Words[1:] + ".")
	if e.Waiting {
		printProse("You can still answer: run `picket approve`, and then have the agent try again.")
	}
	if e.Way.Steps != nil {
		printHeading("To allow it")
		printSteps(e.Way.Steps)
	}
	if e.Beside != nil {
		printHeading("Also stopped in this command")
	}
	for _, other := range e.Beside {
		say(indent+"%s  %s", other.ID, other.What)
	}
}

func (e explanation) origin() string {
	project := e.dirs.Shorten(e.Entry.Project)
	parts := []string{e.ID, e.Entry.Time.Local().Format(time.DateTime), e.Entry.Agent, project}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "  ")
}

func printHeading(text string) { fmt.Printf("\n%s\n", paint(bold, text)) }

// printProse keeps its lines flush, so that only what is to be typed stands further in.
func printProse(text string) { printWrapped(0, 0, indent+text) }

func (e explanation) printCall() {
	const (
		mostLines = 6
		mostChars = 400
	)
	lines := strings.Split(strings.TrimSpace(why.Command(*e.Entry)), "\n")
	if lines[0] == "" || e.Within != "" {
		lines = []string{e.What}
	}
	lead := ""
	if e.Entry.Tool != "" && e.Within == "" {
		lead = e.Entry.Tool + ": "
	}
	for _, line := range lines[:min(len(lines), mostLines)] {
		say(indent+"%s%s", lead, display.Clip(expandTabs(line), mostChars, 1))
		lead = strings.Repeat(" ", min(len(lead), 12))
	}
	if len(lines) > mostLines {
		say(indent+"%s…", lead)
	}
	if e.Within != "" && e.Within != e.What {
		say(indent+"in the command: %s", e.Within)
	}
}

func expandTabs(line string) string { return strings.ReplaceAll(line, "\t", "    ") }

func (e explanation) printCauses() {
	for i, cause := range e.Causes {
		printProse(cause.Reason + " [" + cause.Name + "]")
		if i+1 < len(e.Causes) && hasSamePlace(cause.Cause, e.Causes[i+1].Cause) {
			continue // it is shown once, after the last
		}
		printExcerpt(cause.Excerpt)
		for _, action := range cause.Actions {
			if cause.Excerpt == nil || action != "run "+cause.Excerpt.Part {
				say(indent+indent+"→ %s", action)
			}
		}
		if cause.More > 0 {
			say(indent+indent+"… and %d more", cause.More)
		}
	}
	if e.Causes == nil {
		printFindings(e.Entry.Findings)
	}
	if e.Since != nil {
		printProse("Since " + e.Since.ID + ", " + e.Since.What + ".")
	}
}

func hasSamePlace(a, b store.Cause) bool {
	return reflect.DeepEqual(a.Excerpt, b.Excerpt) && slices.Equal(a.Actions, b.Actions)
}

func printFindings(findings []store.Finding) {
	var detectors []string
	for _, finding := range findings {
		detectors = append(detectors, finding.Detector)
	}
	slices.Sort(detectors)
	printProse("These detectors found something in it: " + strings.Join(slices.Compact(detectors), ", ") + ".")
}

// printExcerpt marks the part in the line itself, which holds for wide characters and for a line that wraps.
func printExcerpt(excerpt *store.Excerpt) {
	if excerpt == nil {
		return
	}
	lead := "here: "
	if excerpt.Line > 0 {
		lead = fmt.Sprintf("line %d: ", excerpt.Line)
	}
	before := paint(plain, expandTabs(strings.TrimLeft(excerpt.Before, " \t")))
	part := paint(yellow, "»"+expandTabs(excerpt.Part)+"«")
	fmt.Println(indent + indent + lead + before + part + paint(plain, expandTabs(excerpt.After)))
}

func printSteps(steps []why.Step) {
	printBlock := func(shade colour, text string) {
		for line := range strings.Lines(text) {
			fmt.Println(strings.TrimRight(indent+indent+paint(shade, strings.TrimSuffix(line, "\n")), " "))
		}
	}
	for i, step := range steps {
		if i > 0 {
			fmt.Println()
		}
		printProse(step.Text)
		printBlock(green, step.Command)
		printBlock(green, step.Lines)
		if step.Adds != "" {
			printProse("It adds:")
			printBlock(dim, step.Adds)
		}
	}
}
