package guard

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"picket/internal/base/display"
	"picket/internal/confine/hosts"
	"picket/internal/core/action"
	"picket/internal/core/rule"
	"picket/internal/guard/state"
	"picket/internal/store"
)

// scope is what an approval covers. Under an objection to the call as a whole,
// that is the tool. Under one to actions it is those same actions, or these very
// arguments where an action does not say all that it does.
func (c *Case) scope() string {
	var parts []string
	add := func(objection rule.Objection, what string) {
		parts = append(parts, fmt.Sprintf("%q %q", objection.Digest, what))
	}
	for _, objection := range c.Ruling.Objections {
		if objection.Actions == nil {
			add(objection, c.Tool.Name)
		}
		for _, a := range objection.Actions {
			switch {
			case c.isKnownDownload(objection, a):
				add(objection, knownHosts)
			case c.specific(a):
				add(objection, fmt.Sprint(a, a.Traits, a.Dir))
			default:
				add(objection, c.digest)
			}
		}
	}
	slices.Sort(parts)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, slices.Compact(parts))))
}

// specific reports whether an action says all that it does. A placeholder in it
// may stand for any number of values.
func (c *Case) specific(a *action.Action) bool {
	return a.Specific() && c.arguments.Clean()
}

// onceOnly reports whether no approval may outlast the call.
func (c *Case) onceOnly() bool {
	return slices.ContainsFunc(c.Ruling.Objections, func(o rule.Objection) bool { return o.OnceOnly && !isPassing(o) })
}

// isPassing is true of a foreseen concern that is for this command only. It does not shorten the rest of an approval.
func isPassing(o rule.Objection) bool { return o.OnceOnly && o.Apart && o.General }

func (c *Case) coveredBy(approvals []state.Approval) bool {
	return !c.onceOnly() && hasScope(approvals, c.scope())
}

// covers puts [Case.scope] into words. They are stored, so they name no
// argument, which could be a secret.
func (c *Case) covers() string {
	names := c.newHosts()
	rest := slices.DeleteFunc(slices.Clone(c.Ruling.Objections), rule.Objection.IsAboutHosts)
	rest = slices.DeleteFunc(rest, isPassing)
	switch {
	case names == nil:
		return c.coversCalls()
	case len(rest) == 0:
		return coversHosts(names, hosts.Everything)
	}
	return coversHosts(names, hosts.Everything) + ", and " + c.under(rest...).coversCalls()
}

func (c *Case) coversCalls() string {
	objections := c.Ruling.Objections
	worded := slices.IndexFunc(objections, func(o rule.Objection) bool { return o.Covers != "" })
	targets, specific := c.targets()
	var text string
	switch {
	case worded >= 0 && len(objections) == 1:
		text = objections[worded].Covers
	case worded >= 0:
		text = fmt.Sprintf("%s, stopped in the same way by %s", objections[worded].Covers, c.ruleNames())
	case !specific:
		text = fmt.Sprintf("this very %s call", c.Tool.Name)
	case targets != nil:
		text = "calls that " + strings.Join(targets, " and ")
	default:
		text = fmt.Sprintf("every %s call stopped only by %s, whatever its arguments", c.Tool.Name, c.ruleNames())
	}
	return display.Line(text)
}

// targets names the first actions that are objected to, if all of them are specific.
func (c *Case) targets() (targets []string, specific bool) {
	for _, objection := range c.Ruling.Objections {
		for _, a := range objection.Actions {
			target := c.nameAction(a)
			switch {
			case c.isKnownDownload(objection, a):
				target = "download from known hosts"
			case !c.specific(a):
				return nil, false
			case a.Kind == action.Run:
				target = "run " + a.Argv[0] + " with the same arguments"
			}
			if len(targets) <= maxTargets && !slices.Contains(targets, target) {
				targets = append(targets, target)
			}
		}
	}
	if len(targets) > maxTargets {
		targets[maxTargets] = "the same other actions"
	}
	return targets, true
}

func (c *Case) ruleNames() string {
	var names []string
	for _, objection := range c.Ruling.Objections {
		name := objection.Name()
		if objection.Untrusted() {
			name = "the rule " + name
		}
		names = append(names, name)
	}
	return strings.Join(slices.Compact(names), " and ")
}

// window is how long "once" lasts: the shortest of the asking rules' windows,
// so none if any objection has none.
func (c *Case) window() time.Duration {
	var windows []time.Duration
	for _, objection := range c.Ruling.Objections {
		if objection.Rule == nil {
			return 0
		}
		windows = append(windows, objection.Rule.Window)
	}
	return slices.Min(windows)
}

func (c *Case) hasWindow() bool { return !c.onceOnly() && c.window() > 0 }

// describeWindow is for a dialog in which "once" is only a yes.
func (c *Case) describeWindow() string {
	return fmt.Sprintf("A yes also allows, for %s, %s.", display.Duration(c.window()), c.covers())
}

func (c *Case) approval(now time.Time) state.Approval {
	return state.Approval{Scope: c.scope(), Covers: c.covers(), Granted: now}
}

// sessionApprovals parts a yes for the session into one for each new host, one for each objection
// that stands apart, and one for the rest, as [Case.dropApproved] parts later calls.
func (c *Case) sessionApprovals(reach hosts.Reach, now time.Time) (approvals []state.Approval) {
	var rest []rule.Objection
	for _, objection := range c.Ruling.Objections {
		names := newHosts(objection)
		for _, host := range names {
			approvals = append(approvals, hostApproval(host, reach, now))
		}
		switch {
		case names != nil, isPassing(objection):
		case objection.Apart:
			approvals = append(approvals, c.under(objection).approval(now))
		default:
			rest = append(rest, objection)
		}
	}
	if rest != nil {
		approvals = append(approvals, c.under(rest...).approval(now))
	}
	return approvals
}

// keep adds approvals to the session's.
func (tx *transaction) keep(more ...state.Approval) error {
	if more == nil {
		return nil
	}
	s := tx.session
	approvals, err := s.approvals()
	if err != nil {
		return err
	}
	tx.write(state.Approvals.Put(s.id, append(approvals, more...), s.guard.Now()))
	return nil
}

// approvals returns the live ones. A clock set back before the start of a window
// closes it, and does not lengthen it.
func (s *Session) approvals() ([]state.Approval, error) {
	approvals, _, err := state.Approvals.Get(s.guard.Store, s.id)
	now := s.guard.Now()
	lapsed := func(a state.Approval) bool {
		inWindow := now.Before(a.Expires) && !now.Before(a.Granted)
		return !a.Expires.IsZero() && !inWindow
	}
	return slices.DeleteFunc(approvals, lapsed), err
}

// Revoke drops the session's approvals and returns how many were live.
func (s *Session) Revoke() (int, error) {
	tx := s.begin()
	defer tx.end()
	approvals, err := s.approvals()
	if err != nil {
		return 0, err
	}
	tx.add(store.Entry{Kind: store.KindRevoke, Summary: "revoked " + display.Count(len(approvals), "approval")})
	tx.write(state.Approvals.Drop(s.id))
	tx.Sync = true
	return len(approvals), tx.commit()
}
