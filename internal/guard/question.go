package guard

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/confine/hosts"
	"picket/internal/core/rule"
	"picket/internal/policy"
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

// NoOptions end every dialog.
func NoOptions() []Option {
	return []Option{
		{Choice: No, Label: "No"},
		{Choice: No, Label: "No, and tell the model why", WithNote: true},
	}
}

// questionID binds an answer to these arguments under these objections, to the lines
// that "always" would write, and under a faulty policy to this one fault.
func (c *Case) questionID() string {
	asked := c.scope() + c.faults + c.proposedLines()
	return c.session.guard.Digest([]byte(c.session.id), []byte(c.digest), []byte(asked))
}

func (c *Case) question() *Question {
	lines := slices.Concat(c.describeCall(), []string{""}, c.describeObjections())
	if c.Request.Asking == AskDelegated {
		lines = append(lines, c.describeAdvice()...)
	}
	if c.delegatedApprovals() != nil {
		lines = append(lines, "A yes also allows "+coversHosts(c.newHosts(), hosts.Downloads)+" for this session.")
	}
	if c.Request.Asking == AskDelegated && c.hasWindow() {
		lines = append(lines, c.describeWindow())
	}
	if c.Request.Asking == AskDelegated && c.isHoldable() {
		lines = append(lines, "For a yes that lasts, run `picket approve` in another terminal before you answer.")
	}
	return &Question{
		ID:        c.questionID(),
		Title:     c.title(),
		Text:      strings.Join(lines, "\n"),
		Options:   c.options(),
		TimeoutMs: c.Policy.DialogTimeout.Milliseconds(),
	}
}

// describeCall says what is asked about, and repeats nothing that the title says.
func (c *Case) describeCall() (lines []string) {
	arguments := c.arguments.Value()
	preview := c.preview()
	hasRulesWords := c.ruleTitle() != "" || preview != ""
	switch handOff := c.Request.HandOff; {
	case handOff != nil && handOff.Subject != "":
		files := c.arguments.Hide(strings.Join(handOff.Argv[1:], "\n"))
		lines = []string{"A command that has ended would change:"}
		return append(lines, describeArguments(map[string]any{"files": files}, "")...)
	case handOff != nil:
		lines = []string{"A running command wants to start this, in " + display.Line(c.arguments.Hide(c.Request.Cwd))}
	case c.Request.Connection != nil:
		arguments = withoutAddress(arguments)
	case hasRulesWords:
		lines = []string{"Tool: " + display.Line(c.Tool.Name)}
	}
	if c.Request.Parent != "" {
		lines = append(lines, "Called by: "+display.Line(c.Request.Parent))
	}
	return append(lines, describeArguments(arguments, preview)...)
}

func withoutAddress(arguments any) any {
	named, ok := arguments.(map[string]any)
	if !ok {
		return arguments
	}
	named = maps.Clone(named)
	delete(named, addressArgument)
	return named
}

func (c *Case) title() string {
	if title := c.ruleTitle(); title != "" {
		return fmt.Sprintf("%s (%s)", display.Line(title), c.subject())
	}
	return "Picket: allow " + c.subject() + "?"
}

// ruleTitle is the first title that a rule gives, if any does.
func (c *Case) ruleTitle() string {
	for _, objection := range c.Ruling.Objections {
		if objection.Rule != nil && objection.Rule.Title != "" {
			return objection.Rule.Title
		}
	}
	return ""
}

// preview is the first rule's own account of the arguments, if any rule has one.
func (c *Case) preview() string {
	args, isObject := c.arguments.Value().(map[string]any)
	hasPreview := func(o rule.Objection) bool { return o.Rule != nil && o.Rule.Preview != nil }
	first := slices.IndexFunc(c.Ruling.Objections, hasPreview)
	if !isObject || first < 0 {
		return ""
	}
	text, err := c.Ruling.Objections[first].Rule.Preview(args)
	if err != nil {
		return "" // the arguments are shown in full instead
	}
	return display.Clip(c.arguments.Hide(text), 2*maxValueChars, 2*maxValueLines)
}

func (c *Case) options() []Option {
	once := "Allow once"
	if c.window() > 0 {
		once += fmt.Sprintf(", and for %s %s", display.Duration(c.window()), c.covers())
	}
	options := []Option{{Choice: Once, Label: once}}
	if !c.onceOnly() {
		options = append(options, Option{Choice: ForSession, Label: "Allow for this session: " + c.covers()})
	}
	if edit := c.proposal(); edit != nil {
		options = append(options, alwaysOption(Always, "Allow always in this project", edit))
	}
	return slices.Concat(options, c.hostOptions(), NoOptions())
}

func alwaysOption(choice Choice, label string, edit *policy.Edit) Option {
	return Option{Choice: choice, Label: label, Confirm: describeEdit(edit)}
}

func describeEdit(edit *policy.Edit) string {
	path := edit.Where.Dirs.Shorten(edit.Path())
	return display.Block(fmt.Sprintf("These lines will be added to %s:\n\n%s", path, edit.Lines()), "")
}

// proposal is the edit that "always" makes, or nil. It never holds what a detector finds.
func (c *Case) proposal() *policy.Edit {
	edit := c.Policy.Propose(c.Ruling)
	if edit == nil {
		return nil
	}
	lines := edit.Lines()
	if c.arguments.Hide(lines) != lines || c.arguments.ShowsIn(lines) {
		return nil
	}
	return edit
}

func (c *Case) proposedLines() string {
	if edit := c.proposal(); edit != nil {
		return edit.Lines()
	}
	return ""
}
