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
	"picket/internal/core/rule"
)

// Question is a dialog, ready to show: its text is safe for a terminal.
type Question struct {
	ID        string   `json:"id"`
	Title     string   `json:"title"`
	Text      string   `json:"text"`
	Options   []Option `json:"options"`
	TimeoutMs int64    `json:"timeoutMs"`
}

// Option is one line that the person can pick.
type Option struct {
	Choice   Choice `json:"choice"`
	Label    string `json:"label"`
	WithNote bool   `json:"withNote,omitzero"` // ask for a word to the model
	Confirm  string `json:"confirm,omitempty"` // show this, and go on only after a yes
}

// A dialog must fit a terminal, or its first lines scroll out of sight.
const (
	maxValueChars  = 1500
	maxValueLines  = 12
	maxArguments   = 30
	maxTargets     = 3
	maxTargetChars = 200
	margin         = "  │ "
)

// questionID binds an answer to these arguments under these rules, and under
// a faulty policy to this one fault.
func (s *Session) questionID(j *judgement) string {
	return s.guard.digest([]byte(s.id), []byte(j.digest), []byte(j.scope()+j.breakage))
}

func (s *Session) question(j *judgement) *Question {
	tool := display.Line(j.Tool.Name)
	question := &Question{ID: s.questionID(j), Title: "Picket: allow " + tool + "?", TimeoutMs: j.policy.DialogTimeout.Milliseconds()}
	if i := slices.IndexFunc(j.ruling.Matches, func(m rule.Match) bool { return m.Rule.Title != "" }); i >= 0 {
		question.Title = fmt.Sprintf("%s (%s)", display.Line(j.ruling.Matches[i].Rule.Title), tool)
	}

	lines := []string{"Tool: " + tool}
	if j.Parent != "" {
		lines = append(lines, "Called by: "+display.Line(j.Parent))
	}
	question.Text = strings.Join(slices.Concat(lines, j.describeInput(), []string{""}, j.describeMatches()), "\n")

	once := "Allow once"
	if window := j.window(); window > 0 {
		once += fmt.Sprintf(", and for %s %s", display.Duration(window), j.covers())
	}
	question.Options = []Option{
		{Choice: Once, Label: once},
		{Choice: ForSession, Label: "Allow for this session: " + j.covers()},
	}
	if j.onceOnly() {
		question.Options = question.Options[:1]
	}
	if exceptions := j.policy.Except(j.ruling.Matches); exceptions != nil {
		question.Options = append(question.Options, Option{
			Choice: Always, Label: "Allow always: add an exception to your policy",
			Confirm: display.Block(fmt.Sprintf("These lines will be added to %s, for every project:\n\n%s", exceptions.Path, exceptions.Lines), ""),
		})
	}
	question.Options = append(question.Options, Option{Choice: No, Label: "No"}, Option{Choice: No, Label: "No, and tell the model why", WithNote: true})
	return question
}

func (j *judgement) describeMatches() (lines []string) {
	for _, match := range j.ruling.Matches {
		match.Failure = j.arguments.hide(match.Failure)
		lines = append(lines, describeMatch(match))
		lines = append(lines, j.describeActions(match)...)
	}
	for _, file := range j.policy.Files {
		if file.Faulty() { // the problem can quote an untrusted file, and some agents show this text to the model
			lines = append(lines, "To mend: "+display.Line(file.Place()))
		}
	}
	return lines
}

func describeMatch(match rule.Match) string {
	text := "Rule " + match.Rule.Name()
	if match.Rule.Reason != "" {
		text += ": " + match.Rule.Reason
	}
	if match.Unmet != "" {
		text += " (" + match.Unmet + ")"
	}
	if match.Failure != "" && match.Rule.Untrusted {
		text += " (it could not be evaluated)" // the failure can quote the rule
	} else if match.Failure != "" {
		text += " (it could not be evaluated: " + display.Clip(match.Failure, 200, 1) + ")"
	}
	return display.Line(text)
}

// describeActions points at the parts of the call that a rule objects to.
func (j *judgement) describeActions(match rule.Match) (lines []string) {
	args, _ := j.Input.(map[string]any)
	command, _ := args["command"].(string)
	for i, a := range match.Actions {
		if i == maxTargets {
			return append(lines, fmt.Sprintf("  … and %d more", len(match.Actions)-i))
		}
		line := "  → " + display.Clip(a.String(), maxTargetChars, 1)
		if part := j.arguments.hide(command[min(a.Span.Start, len(command)):min(a.Span.End, len(command))], command); part != "" && !strings.HasSuffix(line, part) {
			line += "   (from " + display.Clip(part, maxTargetChars, 1) + ")"
		}
		lines = append(lines, display.Line(line))
	}
	return lines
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
	weights["command"], weights["path"] = math.MaxInt, math.MaxInt
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(weights[b], weights[a]) })
	return names
}

// describeInput gives the first preview, then every argument that it does not show.
func (j *judgement) describeInput() (lines []string) {
	args, isObject := j.arguments.admitted.(map[string]any)
	if !isObject {
		return []string{"Arguments: " + showValue(valueText(j.arguments.admitted))}
	}
	preview := ""
	if i := slices.IndexFunc(j.ruling.Matches, func(m rule.Match) bool { return m.Rule.Preview != nil }); i >= 0 {
		if text, err := j.ruling.Matches[i].Rule.Preview(args); err == nil && text != "" {
			preview = display.Clip(j.arguments.hide(text), 2*maxValueChars, 2*maxValueLines)
			lines = append(lines, display.Block(preview, margin))
		}
	}
	for i, name := range argumentOrder(args) {
		if i == maxArguments {
			return append(lines, fmt.Sprintf("… (clipped: %d arguments in all; say no unless you know what the others are)", len(args)))
		}
		// A number, a flag or a short word can stand in a preview by chance.
		text, isText := args[name].(string)
		if !isText || len(text) < 4 || !strings.Contains(preview, text) {
			lines = append(lines, display.Line(display.Clip(name, 100, 1))+": "+showValue(valueText(args[name])))
		}
	}
	return lines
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

func showValue(text string) string {
	return display.Block(display.Clip(text, maxValueChars, maxValueLines), margin)
}
