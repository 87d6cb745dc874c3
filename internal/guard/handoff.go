package guard

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"picket/internal/base/display"
	"picket/internal/confine/place"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/guard/state"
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
	if c.Request.HandOff != nil {
		return display.Line(c.Request.HandOff.Name())
	}
	return display.Line(c.Tool.Name)
}

// A yes to a command, or to one of its hand-offs, holds until the command ends. The
// agent keeps it, as digests that each name an objection and a run that it was about.

// maxApproved bounds those of one decision. What is left out is asked again.
const maxApproved = 200

// approvedDigests is for a call that runs.
func (c *Case) approvedDigests() []string {
	canHandOff := c.Request.HandOff != nil || c.placement.Confinement != nil
	if !canHandOff || c.Ruling.Verdict != rule.Ask {
		return nil
	}
	var digests []string
	for _, objection := range c.Ruling.Objections {
		if c.isGeneral(objection) {
			digests = append(digests, c.approvedDigest(objection, ""))
			continue
		}
		for i := 0; i < len(c.Actions) && len(digests) < maxApproved; i++ {
			if a := &c.Actions[i]; causes(a, objection) {
				digests = append(digests, c.approvedDigest(objection, describeRun(a, a.Specific())))
			}
		}
	}
	return digests
}

func (c *Case) approvedDigest(objection rule.Objection, run string) string {
	return c.session.guard.Digest([]byte(c.session.id), []byte(objection.Digest), []byte(run))
}

// isGeneral reports whether an objection would be the same whatever the arguments.
func (c *Case) isGeneral(objection rule.Objection) bool {
	if r := objection.Rule; r != nil {
		return r.Actions == nil && len(r.Args) == 0 && r.When == nil
	}
	return c.isToProgram(objection) || objection.General
}

func (c *Case) isToProgram(objection rule.Objection) bool {
	return c.Request.HandOff != nil && objection.Digest == c.Request.HandOff.ProgramObjection().Digest
}

// causes reports whether an action is a run in the part of the command that is objected to.
func causes(run *action.Action, objection rule.Objection) bool {
	overlaps := func(a *action.Action) bool { return a.Span.Start < run.Span.End && run.Span.Start < a.Span.End }
	isRun := run.Kind == action.Run && len(run.Argv) > 0
	return isRun && (objection.Actions == nil || slices.ContainsFunc(objection.Actions, overlaps))
}

// describeRun names a run exactly, or else by its program and subcommand. That is all that
// the person knew of one whose arguments were open.
func describeRun(run *action.Action, exactly bool) string {
	if exactly {
		return fmt.Sprintf("%q in %q", run.Argv, run.Dir)
	}
	return fmt.Sprintf("%q", run.Argv[:min(len(run.Argv), 2)])
}

// isApproved reports whether the person has said yes to an objection earlier in the command.
func (c *Case) isApproved(objection rule.Objection) bool {
	runs := []string{""}
	if run := c.Request.HandOff.Run(c.Actions); run != nil {
		runs = append(runs, describeRun(run, true), describeRun(run, false))
	}
	return slices.ContainsFunc(runs, func(run string) bool {
		return slices.Contains(c.Request.Approved, c.approvedDigest(objection, run))
	})
}

// dropApproved takes from a hand-off's ruling what the person has approved for the
// command or for the program. It reports whether that was all, and then leaves the ruling whole.
func (c *Case) dropApproved(approvals []state.Approval) (all bool) {
	if c.Request.HandOff == nil {
		return false
	}
	open := slices.DeleteFunc(slices.Clone(c.Ruling.Objections), func(o rule.Objection) bool {
		return c.isApproved(o) || c.isToProgram(o) && c.under(o).coveredBy(approvals)
	})
	if len(open) > 0 {
		c.Ruling.Objections = open
	}
	return len(open) == 0
}

// splitApproval parts a yes for the session into one to the program and one to the rest,
// since dropApproved parts later hand-offs in the same way.
func (c *Case) splitApproval(whole state.Approval) []state.Approval {
	i := slices.IndexFunc(c.Ruling.Objections, c.isToProgram)
	if i < 0 || len(c.Ruling.Objections) == 1 {
		return []state.Approval{whole}
	}
	program, _ := c.under(c.Ruling.Objections[i]).approval(ForSession, whole.Granted)
	rest, _ := c.under(slices.Delete(slices.Clone(c.Ruling.Objections), i, i+1)...).approval(ForSession, whole.Granted)
	return []state.Approval{program, rest}
}

// under returns the case as it would be with only some objections.
func (c *Case) under(objections ...rule.Objection) *Case {
	narrowed := *c
	narrowed.Ruling.Objections = objections
	return &narrowed
}

// handOffRepair is the sentence that tells how a program can go unasked, after a space.
func (c *Case) handOffRepair() string {
	if !slices.ContainsFunc(c.Ruling.Objections, c.isToProgram) {
		return ""
	}
	return " The user can allow it with `picket allow program " + c.subject() + "`."
}
