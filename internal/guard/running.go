package guard

import (
	"fmt"
	"slices"

	"picket/internal/core/action"
	"picket/internal/core/rule"
	"picket/internal/guard/state"
)

// A yes to a command, or to one of its hand-offs or connections, holds until the command
// ends. The agent keeps it, as digests that each name an objection and what it was about.

// maxApproved bounds those of one decision. What is left out is asked again.
const maxApproved = 200

// What a digest can be about, besides a run or a host.
const (
	anything   = ""
	anyHost    = "any host"
	knownHosts = "known hosts"
	publishing = "publishing"
)

// isMidCommand reports whether the case is a hand-off or a connection.
func (c *Case) isMidCommand() bool { return c.Request.HandOff != nil || c.Request.Connection != nil }

// approvedDigests is for a call that runs.
func (c *Case) approvedDigests(resolved resolution) (digests []string) {
	isConfined := c.isMidCommand() || c.placement.Confinement != nil
	if !isConfined || c.Ruling.Verdict != rule.Ask {
		return nil
	}
	answer := resolved.answer
	if resolved.outcome == Ask { // the command starts only on a yes in the agent's own dialog
		answer = Once
		if c.onlyDownloads() {
			answer += downloadsOnly
		}
	}
	for _, objection := range c.Ruling.Objections {
		for _, approved := range c.approvedBy(objection, answer) {
			digests = append(digests, c.approvedDigest(approved))
		}
	}
	return digests[:min(len(digests), maxApproved)]
}

// approvedBy lists what a yes to an objection covers. answer is empty if an earlier approval stood in for one.
func (c *Case) approvedBy(objection rule.Objection, answer Choice) (approved []string) {
	if objection.IsAboutHosts() {
		return approvedHosts(objection, answer)
	}
	if c.isGeneral(objection) {
		return []string{about(objection, anything)}
	}
	for _, a := range objection.Actions {
		if a.Kind == action.Connect && len(approved) < maxApproved {
			approved = append(approved, about(objection, describeConnection(a)))
		}
	}
	for i := 0; i < len(c.Actions) && len(approved) < maxApproved; i++ {
		a := &c.Actions[i]
		if !causes(a, objection) {
			continue
		}
		approved = append(approved, about(objection, describeRun(a, a.Specific())))
		if objection.Actions != nil && publishes(c.Actions[i:]) {
			approved = append(approved, publishing)
		}
	}
	return approved
}

func approvedHosts(objection rule.Objection, answer Choice) (approved []string) {
	switch answer {
	case "":
		return nil
	case everyHost:
		return []string{string(everyHost)}
	}
	_, reach := answer.split()
	for _, host := range newHosts(objection) {
		approved = append(approved, hostScope(host, reach))
	}
	return approved
}

// publishes reports whether the first action runs a client that uploads to the host in its own settings.
func publishes(actions []action.Action) bool {
	if slices.Contains([]string{"git", "gh"}, actions[0].Argv[0]) {
		return false
	}
	for _, a := range actions[1:] {
		if a.Kind == action.Run {
			break
		}
		if a.Traits.Has(action.Upload | action.Implied) {
			return true
		}
	}
	return false
}

func about(objection rule.Objection, what string) string { return objection.Digest + "\x00" + what }

func (c *Case) approvedDigest(approved string) string {
	return c.session.guard.Digest([]byte(c.session.id), []byte(approved))
}

func (c *Case) isApprovedAs(approved string) bool {
	return len(c.Request.Approved) > 0 && slices.Contains(c.Request.Approved, c.approvedDigest(approved))
}

// isGeneral reports whether an objection would be the same whatever the arguments.
func (c *Case) isGeneral(objection rule.Objection) bool {
	if r := objection.Rule; r != nil {
		return r.Actions == nil && len(r.Args) == 0 && r.When == nil
	}
	return objection.General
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

// describeConnection says where the person knew that a connection would go.
func describeConnection(a *action.Action) string {
	switch {
	case a.Traits.Has(action.Implied):
		return knownHosts
	case a.Traits.Has(action.Unresolved):
		return anyHost
	}
	return "connect " + a.Host
}

// isApproved reports whether the person has said yes to an objection earlier in the command.
func (c *Case) isApproved(objection rule.Objection) bool {
	subjects := []string{anything}
	switch {
	case c.Request.HandOff != nil:
		if run := c.Request.HandOff.Run(c.Actions); run != nil {
			subjects = append(subjects, describeRun(run, true), describeRun(run, false))
		}
	case c.isPublishing(objection):
		return true
	case c.Request.Connection != nil:
		a := &c.Actions[0]
		subjects = append(subjects, anyHost, describeConnection(a))
		if a.Traits.Has(action.Known) {
			subjects = append(subjects, knownHosts)
		}
	}
	return slices.ContainsFunc(subjects, func(subject string) bool { return c.isApprovedAs(about(objection, subject)) })
}

// isPublishing reports whether a built-in rule objects to the upload of a package, which the person has approved.
func (c *Case) isPublishing(objection rule.Objection) bool {
	if c.Request.Connection == nil || objection.Rule == nil || !objection.Rule.BuiltIn {
		return false
	}
	return c.isApprovedAs(publishing) && c.servesPackages()
}

// dropApproved takes from a ruling what the person has approved for the command, for a program
// or for a host. It reports whether that was all, and then leaves the ruling whole.
func (c *Case) dropApproved(approvals []state.Approval) (all bool) {
	var open []rule.Objection
	for _, objection := range c.Ruling.Objections {
		isCovered := c.isApproved(objection)
		switch {
		case isCovered:
		case objection.IsAboutHosts():
			objection.Actions = c.unapprovedHosts(objection, approvals)
			isCovered = len(objection.Actions) == 0
		case isAboutUploads(objection):
			isCovered = maySend(objection.Actions, approvals)
		case objection.Apart && !objection.OnceOnly:
			isCovered = c.under(objection).coveredBy(approvals)
		}
		if !isCovered {
			open = append(open, objection)
		}
	}
	if open != nil {
		c.Ruling.Objections = open
	}
	return open == nil
}

// under returns the case as it would be with only some objections.
func (c *Case) under(objections ...rule.Objection) *Case {
	narrowed := *c
	narrowed.Ruling.Objections = objections
	return &narrowed
}
