package guard

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"picket/internal/base/display"
	"picket/internal/confine/hosts"
	"picket/internal/core/action"
	"picket/internal/core/program"
	"picket/internal/core/rule"
	"picket/internal/guard/state"
	"picket/internal/policy"
)

// Under the rule for new hosts, an approval covers a host with a reach, whichever call or program goes there.

// downloadsOnly ends a [Choice] that lets new hosts be fetched from, and no more.
const downloadsOnly = "-downloads"

// everyHost is a yes to this connection, and to every new host until its command ends.
const everyHost Choice = "every-host"

// split returns how long a choice holds, and how much of a new host it allows.
func (c Choice) split() (Choice, hosts.Reach) {
	if c == everyHost {
		return Once, hosts.Everything
	}
	if lasts, ok := strings.CutSuffix(string(c), downloadsOnly); ok {
		return Choice(lasts), hosts.Downloads
	}
	return c, hosts.Everything
}

// hostScope is the scope of an approval for the session, and also what one for a command is a digest of.
func hostScope(host string, reach hosts.Reach) string { return fmt.Sprintf("host %q %s", host, reach) }

func (c *Case) hasHostApproval(host string, reach hosts.Reach, approvals []state.Approval) bool {
	scope := hostScope(host, reach)
	return hasScope(approvals, scope) || c.isApprovedAs(scope) || c.isApprovedAs(string(everyHost))
}

func hasScope(approvals []state.Approval, scope string) bool {
	return slices.ContainsFunc(approvals, func(a state.Approval) bool { return a.Scope == scope })
}

// unapprovedHosts returns those of an objection's connections that the person has yet to approve.
func (c *Case) unapprovedHosts(objection rule.Objection, approvals []state.Approval) []*action.Action {
	return slices.DeleteFunc(slices.Clone(objection.Actions), func(a *action.Action) bool {
		if !a.Specific() {
			return false
		}
		mayDownload := c.isDownload(a) && c.hasHostApproval(a.Host, hosts.Downloads, approvals)
		return mayDownload || c.hasHostApproval(a.Host, hosts.Everything, approvals)
	})
}

func isAboutUploads(o rule.Objection) bool {
	isBuiltIn := o.Rule != nil && o.Rule.BuiltIn
	return isBuiltIn && o.Actions != nil && o.Rule.Actions.With.Has(action.Upload|action.Web)
}

// maySend reports whether the person has allowed sending to each host for the session, as `picket allow host` would.
func maySend(connections []*action.Action, approvals []state.Approval) bool {
	return !slices.ContainsFunc(connections, func(a *action.Action) bool {
		return !a.Specific() || !hasScope(approvals, hostScope(a.Host, hosts.Everything))
	})
}

// connectionsToNewHosts returns those that are objected to, and that no approval covers.
func (c *Case) connectionsToNewHosts() ([]*action.Action, error) {
	first := slices.IndexFunc(c.Ruling.Objections, rule.Objection.IsAboutHosts)
	if first < 0 {
		return nil, nil
	}
	approvals, err := c.session.approvals()
	return c.unapprovedHosts(c.Ruling.Objections[first], approvals), err
}

// newHosts returns the hosts that an objection is about. It is nil unless the objection
// is to new hosts that are all known by name.
func newHosts(objection rule.Objection) (names []string) {
	if !objection.IsAboutHosts() {
		return nil
	}
	for _, a := range objection.Actions {
		if !a.Specific() {
			return nil
		}
		names = append(names, a.Host)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// newHosts returns those that the case asks about.
func (c *Case) newHosts() (names []string) {
	for _, objection := range c.Ruling.Objections {
		names = append(names, newHosts(objection)...)
	}
	return names
}

func hostApproval(host string, reach hosts.Reach, now time.Time) state.Approval {
	return state.Approval{Scope: hostScope(host, reach), Covers: coversHosts([]string{host}, reach), Granted: now}
}

func coversHosts(names []string, reach hosts.Reach) string {
	listed := display.Line(display.Clip(listSome(names), maxTargets*maxTargetChars, 1))
	if reach == hosts.Downloads {
		return "downloads from " + listed
	}
	return "sending to and fetching from " + listed
}

// onlyDownloads reports whether the case asks about new hosts and nothing else, and downloads would do for it.
func (c *Case) onlyDownloads() bool {
	if len(c.Ruling.Objections) != 1 || c.newHosts() == nil {
		return false
	}
	needsMore := func(a *action.Action) bool { return !c.isDownload(a) }
	return !slices.ContainsFunc(c.Ruling.Objections[0].Actions, needsMore)
}

// delegatedApprovals are what a yes in the agent's own dialog grants. That dialog has no
// choice for the session, and would otherwise open for each page of a site.
func (c *Case) delegatedApprovals() (approvals []state.Approval) {
	if c.Request.Asking != AskDelegated || !c.onlyDownloads() {
		return nil
	}
	for _, host := range c.newHosts() {
		approvals = append(approvals, hostApproval(host, hosts.Downloads, c.session.guard.Now()))
	}
	return approvals
}

// hostOptions are the further ways to say yes to new hosts.
func (c *Case) hostOptions() (options []Option) {
	if c.onlyDownloads() {
		const lead = "Allow downloads only, "
		options = []Option{
			{Choice: Once + downloadsOnly, Label: lead + "once"},
			{Choice: ForSession + downloadsOnly, Label: lead + "until this session ends"},
		}
		if edit := c.proposalFor(hosts.Downloads); edit != nil {
			options = append(options, alwaysOption(Always+downloadsOnly, lead+"from now on in this project", edit))
		}
	}
	connection := c.Request.Connection
	if connection != nil && connection.Asked > 0 && c.newHosts() != nil {
		options = append(options, Option{Choice: everyHost, Label: "Allow every host until this command ends"})
	}
	return options
}

// proposalFor is the edit that "always" makes with a reach, or nil.
func (c *Case) proposalFor(reach hosts.Reach) *policy.Edit {
	edit := c.proposal()
	if edit == nil || reach == hosts.Everything {
		return edit
	}
	edit.Add = nil
	for _, host := range c.newHosts() {
		edit.Add = append(edit.Add, rule.Allowance{Key: rule.KeyDownload, Value: host})
	}
	return edit
}

// hostRepair is the sentence that tells how the first new host can go unasked, after a space.
func (c *Case) hostRepair() string {
	names := c.newHosts()
	if names == nil {
		return ""
	}
	host := display.Line(program.Quote([]string{display.Clip(names[0], maxTargetChars, 1)}))
	text := c.userCan() + " allow it with `picket allow host " + host + "`"
	if c.onlyDownloads() {
		text += ", or only downloads with `picket allow download " + host + "`"
	}
	return text + "."
}
