package guard

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"picket/internal/display"
	"picket/internal/rule"
	"picket/internal/strictjson"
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
}

// A dialog must fit a terminal, or its first lines scroll out of sight.
const (
	maxValueChars = 1500
	maxValueLines = 12
	maxArguments  = 30
	margin        = "  │ "
)

// questionID binds an answer to these arguments under these rules.
func (s *Session) questionID(j *judgement) string {
	return s.guard.digest([]byte(s.id), []byte(j.digest), []byte(j.scope()))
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
	lines = append(lines, j.describeInput()...)
	lines = append(lines, "")
	for _, match := range j.ruling.Matches {
		lines = append(lines, describeMatch(match))
	}
	question.Text = strings.Join(lines, "\n")

	once := "Allow once"
	if window := j.window(); window > 0 {
		once += fmt.Sprintf(", and for %s %s", display.Duration(window), j.covers())
	}
	question.Options = []Option{
		{Choice: Once, Label: once},
		{Choice: ForSession, Label: "Allow for this session: " + j.covers()},
		{Choice: No, Label: "No"},
		{Choice: No, Label: "No, and tell the model why", WithNote: true},
	}
	return question
}

func describeMatch(match rule.Match) string {
	text := "Rule " + match.Rule.ID
	if match.Rule.Reason != "" {
		text += ": " + match.Rule.Reason
	}
	if match.Failure != "" {
		text += " (it could not be evaluated: " + display.Clip(match.Failure, 200, 1) + ")"
	}
	return display.Line(text)
}

// describeInput gives the first preview, then every argument that it does not show.
func (j *judgement) describeInput() (lines []string) {
	args, isObject := j.Input.(map[string]any)
	if !isObject {
		return []string{"Arguments: " + showValue(valueText(j.Input))}
	}
	preview := ""
	if i := slices.IndexFunc(j.ruling.Matches, func(m rule.Match) bool { return m.Rule.Preview != nil }); i >= 0 {
		if text, err := j.ruling.Matches[i].Rule.Preview(args); err == nil && text != "" {
			preview = display.Clip(text, 2*maxValueChars, 2*maxValueLines)
			lines = append(lines, display.Block(preview, margin))
		}
	}
	for i, name := range slices.Sorted(maps.Keys(args)) {
		if i == maxArguments {
			return append(lines, fmt.Sprintf("… (clipped: %d arguments in all)", len(args)))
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
