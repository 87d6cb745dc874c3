package guard

import (
	"fmt"
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/core/rule"
)

const doNotRetry = "Do not retry it or reach the same end another way"

// seeWhy ends a refusal that the person has had no part in, and so may not understand.
const seeWhy = " The user can run `picket why` for more."

// refusal tells the model why its call was blocked and what to do next.
func (c *Case) refusal(by Choice) string {
	if c.Request.Connection != nil {
		return c.connectionRefusal(by)
	}
	if c.Request.ForPerson && (by == No || by == noDialog) {
		return c.refusalForPerson(by)
	}
	tool := c.subject()
	switch by {
	case No:
		return fmt.Sprintf("The user declined this %s call, so it did not run. %s.%s",
			tool, doNotRetry, c.Request.Answer.NoteForModel())
	case timedOut:
		return fmt.Sprintf("Picket asked the user about this %s call, and the dialog timed out with no answer. "+
			"It did not run. Ask the user before you try it again.", tool)
	case aborted:
		return fmt.Sprintf("The turn was aborted while Picket asked about this %s call. It did not run.", tool)
	case dialogError:
		return fmt.Sprintf("Picket's dialog for this %s call failed, so it did not run. "+
			"Tell the user, who can run `picket doctor`.", tool)
	case changed:
		return fmt.Sprintf("The arguments of this %s call changed after Picket judged them, so it did not run. "+
			"Tell the user: another extension may be editing calls.", tool)
	case noDialog:
		return fmt.Sprintf("This %s call needs the user's approval (%s), and this session cannot show a dialog. "+
			"It did not run. %s; ask the user.%s", tool, c.rulesForModel(), doNotRetry, c.reasonsAndRepairs()) + seeWhy
	}
	return c.refusalByVerdict()
}

// refusalForPerson is for a hand-off of a command that the person has started.
func (c *Case) refusalForPerson(by Choice) string {
	if by == noDialog {
		return fmt.Sprintf("This %s call needs your approval (%s), and there is no terminal to ask at. "+
			"It did not run.%s", c.subject(), c.rulesForModel(), c.reasonsAndRepairs())
	}
	return fmt.Sprintf("You declined this %s call, so it did not run.", c.subject())
}

func (c *Case) reasonsAndRepairs() string {
	return c.reasonForModel() + c.furtherReasons() + c.handOffRepair() + c.hostRepair() + c.repositoryRepair()
}

// userCan begins a sentence, after a space.
func (c *Case) userCan() string {
	if c.Request.ForPerson {
		return " You can"
	}
	return " The user can"
}

func (c *Case) refusalByVerdict() string {
	if c.Request.Direct != nil { // a person reads it
		return strings.TrimSpace(c.reasonForModel())
	}
	for _, objection := range c.Ruling.Objections {
		if objection.Refusal != "" {
			return objection.Refusal
		}
	}
	text := fmt.Sprintf("Picket blocked this %s call (%s).", c.subject(), c.rulesForModel())
	forbidsTheEnd := func(o rule.Objection) bool { return !o.NamesAnotherWay }
	if !c.Request.ForPerson && slices.ContainsFunc(c.Ruling.Objections, forbidsTheEnd) {
		return text + " " + doNotRetry + "." + c.reasonForModel() + seeWhy
	}
	return text + c.reasonForModel()
}

func (c *Case) heldRefusal() string {
	if c.isMidCommand() {
		return fmt.Sprintf("Picket refused the command's %s, since it needs the user's approval (%s). "+
			"Ask the user to run `picket approve` in a terminal of their own; once they have, run the command again. "+
			"Do not run `picket approve` yourself, or reach the same end another way.%s",
			c.midCommandSubject(), c.rulesForModel(), c.handOffRepair()+c.hostRepair()+c.repositoryRepair())
	}
	return fmt.Sprintf("This call needs the user's approval (%s), so it did not run.%s "+
		"Ask the user to run `picket approve` in a terminal of their own; "+
		"once they have, make exactly this call again. "+
		"Do not run that command yourself, or reach the same end another way.", c.rulesForModel(), c.reasonForModel())
}

func (c *Case) midCommandSubject() string {
	if c.Request.HandOff != nil {
		return "use of " + c.subject()
	}
	return c.subject()
}

// NoteForModel is the sentence that passes on the person's word, after a space. It is empty if there is none.
func (a *Answer) NoteForModel() string {
	const maxNote = 2000
	note := strings.TrimSpace(a.Note)
	if note == "" {
		return ""
	}
	return " The user says: " + display.Clip(note, maxNote, maxNote)
}

func (c *Case) rulesForModel() string {
	var names []string
	for _, objection := range c.Ruling.Objections {
		name := "rule " + display.Line(objection.ID)
		if objection.Untrusted() {
			name = "a rule in the project's picket.toml"
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// reasonForModel is the first reason, after a space.
func (c *Case) reasonForModel() string {
	first := slices.IndexFunc(c.Ruling.Objections, func(o rule.Objection) bool { return o.Reason != "" })
	if first < 0 {
		return ""
	}
	objection := c.Ruling.Objections[first]
	if objection.Actions == nil {
		return " " + display.Line(objection.Reason)
	}
	cause := *objection.Actions[0]
	cause.Argv = cause.Argv[:min(len(cause.Argv), 1)] // an argument may hold a variable's value
	return " " + display.Line(objection.Reason+" (Cause: "+display.Clip(cause.String(), maxTargetChars, 1)+")")
}

// furtherReasons are a few of those after the first, each after a space. The user must allow them all.
func (c *Case) furtherReasons() string {
	const most = 3
	var reasons []string
	for _, objection := range c.Ruling.Objections {
		if objection.Reason != "" && !slices.Contains(reasons, objection.Reason) {
			reasons = append(reasons, objection.Reason)
		}
	}
	text := ""
	for i := 1; i < min(len(reasons), most); i++ {
		text += " " + display.Line(reasons[i])
	}
	return text
}
