package guard

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/base/strictjson"
	"picket/internal/core/action"
	"picket/internal/core/rule"
	"picket/internal/guard/admit"
)

// A dialog must fit a terminal, or its first lines scroll out of sight.
const (
	maxValueChars  = 1500
	maxValueLines  = 12
	maxArguments   = 30
	maxTargets     = 3
	maxTargetChars = 200
	margin         = "  │ "
)

func (c *Case) describeObjections() (lines []string) {
	for _, group := range groupObjections(c.Ruling.Objections) {
		// Of rules that mind the same connection, the one that minds the most of what was read says the most.
		objection := slices.MaxFunc(group, func(a, b rule.Objection) int { return len(a.Unmet) - len(b.Unmet) })
		lines = append(lines, c.describeObjection(objection, group))
		for i, a := range objection.Actions {
			if i == maxTargets {
				lines = append(lines, fmt.Sprintf("  … and %d more", len(objection.Actions)-i))
				break
			}
			if a.String() != "run "+c.text() { // the command has been shown
				lines = append(lines, c.describeAction(a))
			}
		}
		if names := newHostsOf(group); names != nil && len(objection.Actions) > maxTargets {
			lines = append(lines, "  All hosts: "+display.Line(strings.Join(names, ", "))) // a yes covers each
		}
	}
	lines = slices.Concat(lines, c.describeOrigins(), c.describeStakes())
	for _, file := range c.Policy.Files {
		if file.FailsToLoad() { // the problem can quote an untrusted file, and some agents show this text to the model
			lines = append(lines, "To mend: "+display.Line(file.Place()))
		}
	}
	return lines
}

// groupObjections puts those together that say of the same connections that they could carry data out.
func groupObjections(objections []rule.Objection) (groups [][]rule.Objection) {
	for _, objection := range objections {
		isAlike := func(group []rule.Objection) bool {
			return fearsLeak(objection) && fearsLeak(group[0]) && slices.Equal(objection.Actions, group[0].Actions)
		}
		if i := slices.IndexFunc(groups, isAlike); i >= 0 {
			groups[i] = append(groups[i], objection)
		} else {
			groups = append(groups, []rule.Objection{objection})
		}
	}
	return groups
}

// fearsLeak is true of a built-in rule that asks about connections for their hosts, or for what the session has read.
func fearsLeak(objection rule.Objection) bool {
	if objection.Rule == nil || !objection.Rule.BuiltIn || objection.Failure != "" {
		return false
	}
	isNoConnection := func(a *action.Action) bool { return a.Kind != action.Connect }
	onlyConnects := len(objection.Actions) > 0 && !slices.ContainsFunc(objection.Actions, isNoConnection)
	return onlyConnects && (objection.Unmet != "" || objection.IsAboutHosts())
}

func newHostsOf(group []rule.Objection) (names []string) {
	for _, objection := range group {
		names = append(names, newHosts(objection)...)
	}
	return names
}

// describeObjection gives the reason of one objection under the names of its whole group.
func (c *Case) describeObjection(objection rule.Objection, group []rule.Objection) string {
	var names []string
	for _, member := range group {
		names = append(names, member.Name())
	}
	text := "Rule " + names[0]
	if len(names) > 1 {
		text = "Rules " + strings.Join(names, ", ")
	}
	if why := whyOf(objection); why != "" {
		text += ": " + why
	}
	switch {
	case objection.Failure == "":
	case objection.Untrusted():
		text += " (it could not be evaluated)" // the failure can quote the rule
	default:
		text += " (it could not be evaluated: " + display.Clip(c.arguments.Hide(objection.Failure), 200, 1) + ")"
	}
	return display.Line(text)
}

// whyOf is an objection's reason for a person. That of a built-in rule says itself what the session has read.
func whyOf(objection rule.Objection) string {
	if objection.Rule != nil && objection.Rule.BuiltIn {
		why, _ := objection.Rule.SplitReason()
		return why
	}
	return strings.TrimSpace(objection.Reason + " " + objection.Unmet)
}

// describeAdvice is for an agent's own dialog, whose text goes to the model where nobody can be asked.
func (c *Case) describeAdvice() []string {
	for _, objection := range c.Ruling.Objections {
		if objection.Rule == nil {
			continue
		}
		if _, advice := objection.Rule.SplitReason(); advice != "" {
			return []string{"Advice to the model: " + advice}
		}
	}
	return nil
}

// describeOrigins says where the session got what it has read, if a rule asks because of that.
func (c *Case) describeOrigins() []string {
	asksForLabel := func(objection rule.Objection) bool { return objection.Unmet != "" }
	if !slices.ContainsFunc(c.Ruling.Objections, asksForLabel) {
		return nil
	}
	lines, _ := c.session.describeOrigins() // the question stands without them
	after, _ := c.labelAfter()
	if c.Label.Plain() == "" && after.Plain() != "" {
		lines = append(lines, "  The "+strings.Join(after.Contents(), " and ")+" comes from this very call")
	}
	for i, line := range lines {
		lines[i] = display.Line(line)
	}
	return lines
}

// nameAction spells a path in the home folder with a tilde.
func (c *Case) nameAction(a *action.Action) string {
	shown := *a
	shown.Path = c.session.guard.Dirs.Shorten(a.Path)
	return display.Clip(shown.String(), maxTargetChars, 1)
}

// describeAction names an action, and the part of the command that causes it.
func (c *Case) describeAction(a *action.Action) string {
	line := "  → " + c.nameAction(a)
	whole := c.text()
	start := min(a.Span.Start, len(whole))
	end := min(a.Span.End, len(whole))
	part := c.arguments.Hide(whole[start:end], whole)
	if part != "" && !strings.HasSuffix(line, part) {
		line += "   (from " + display.Clip(part, maxTargetChars, 1) + ")"
	}
	return display.Line(line)
}

// describeWhole clips no argument, since a terminal can scroll.
func (c *Case) describeWhole(folder string) string {
	lines := []string{
		"Tool: " + display.Line(c.arguments.Hide(c.Tool.Name)),
		"Folder: " + display.Line(c.arguments.Hide(folder)),
	}
	args, isObject := c.arguments.Value().(map[string]any)
	if !isObject {
		args = map[string]any{"Arguments": c.arguments.Value()}
	}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		lines = append(lines, display.Line(name)+": "+display.Block(valueText(args[name]), margin))
	}
	return strings.Join(slices.Concat(lines, []string{""}, c.describeObjections()), "\n")
}

// DescribeArguments words any arguments for a dialog, without their secrets.
func (s *Session) DescribeArguments(input any) ([]string, error) {
	scanner, err := s.admission.Scanner()
	if err != nil {
		return nil, err
	}
	return describeArguments(admit.NewArguments(scanner, input).Value(), ""), nil
}

// describeArguments gives the preview, then every argument that it does not show.
func describeArguments(admitted any, preview string) (lines []string) {
	args, isObject := admitted.(map[string]any)
	if !isObject {
		return []string{"Arguments: " + showValue(admitted)}
	}
	if preview != "" {
		lines = append(lines, display.Block(preview, margin))
	}
	for i, name := range argumentOrder(args) {
		if i == maxArguments {
			const clipped = "… (clipped: %d arguments in all; say no unless you know what the others are)"
			return append(lines, fmt.Sprintf(clipped, len(args)))
		}
		if !shownIn(preview, args[name]) {
			lines = append(lines, display.Line(display.Clip(name, 100, 1))+": "+showValue(args[name]))
		}
	}
	return lines
}

// shownIn does not count a number, a flag or a short word, which can stand in a preview by chance.
func shownIn(preview string, value any) bool {
	text, _ := value.(string)
	return len(text) >= 4 && strings.Contains(preview, text)
}

// argumentOrder puts first what says most about a call, so that padding cannot push it out of sight.
func argumentOrder(args map[string]any) []string {
	names := slices.Sorted(maps.Keys(args))
	weights := make(map[string]int, len(names))
	if len(names) > maxArguments {
		for _, name := range names {
			weights[name] = len(valueText(args[name]))
		}
	}
	weights["command"] = math.MaxInt
	weights["path"] = math.MaxInt
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(weights[b], weights[a]) })
	return names
}

func valueText(value any) string {
	if text, ok := value.(string); ok && text != "" {
		return text
	}
	text, err := strictjson.Marshal(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(text)
}

func showValue(value any) string {
	return display.Block(display.Clip(valueText(value), maxValueChars, maxValueLines), margin)
}
