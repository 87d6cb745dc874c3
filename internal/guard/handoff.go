package guard

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"picket/internal/base/display"
	"picket/internal/confine/place"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/hole"
	"picket/internal/core/rule"
)

// HandOffRequest makes a hand-off a call of its own, under the id of its command's call.
// approved is what the decisions on that command and on its earlier hand-offs have returned.
func HandOffRequest(id string, handOff *place.HandOff, approved []string) (Request, error) {
	if handOff == nil || len(handOff.Argv) == 0 || !filepath.IsAbs(handOff.Dir) {
		return Request{}, errors.New("the hand-off lacks its arguments or its folder")
	}
	input := map[string]any{"command": handOff.Command()}
	return Request{
		Use:      call.Use{ID: id, Tool: call.Tool{Name: "bash"}, Input: input},
		Cwd:      handOff.Dir,
		HandOff:  handOff,
		Approved: approved,
	}, nil
}

// subject is what the person and the model are told that the call is of.
func (c *Case) subject() string {
	switch {
	case c.Request.HandOff != nil:
		return display.Line(cmp.Or(c.Request.HandOff.Subject, c.Request.HandOff.Name()))
	case c.Request.Connection != nil:
		return c.connectionSubject()
	}
	return display.Line(c.Tool.Name)
}

func isToProgram(objection rule.Objection) bool { return objection.Program != "" }

// handOffRepair is the sentence that tells how a program can go unasked, after a space.
func (c *Case) handOffRepair() string {
	i := slices.IndexFunc(c.Ruling.Objections, isToProgram)
	if i < 0 {
		return ""
	}
	return c.userCan() + " allow it with `picket allow program " + display.Line(c.Ruling.Objections[i].Program) + "`."
}

// isFurther reports whether the call is a hand-off whose arguments the rules have allowed already.
func (c *Case) isFurther() bool { return c.Request.HandOff != nil && c.Request.HandOff.Further }

// isNew is false for what the rules have said before, about the same arguments.
func (c *Case) isNew(objection rule.Objection) bool {
	if !c.isFurther() || selects(objection, action.Foreign) {
		return true
	}
	return slices.ContainsFunc(objection.Actions, c.Request.HandOff.Reaches)
}

// addHandOffConnection lets the rules on hosts see a hand-off whose arguments do not say that it connects.
func (c *Case) addHandOffConnection() {
	handOff := c.Request.HandOff
	connects := func(a action.Action) bool { return a.Kind == action.Connect }
	if handOff == nil || !handOff.Network || slices.ContainsFunc(c.Actions, connects) {
		return
	}
	unknown := action.Action{Kind: action.Connect, Host: hole.Shown(hole.Any)}
	unknown.Traits = action.Unresolved | action.Implied
	unknown.Span.End = len(c.text())
	c.Actions = append(c.Actions, unknown)
}
