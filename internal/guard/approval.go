package guard

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"picket/internal/base/display"
	"picket/internal/core/action"
	"picket/internal/store"
)

// Approval lets further calls run without asking.
type Approval struct {
	Scope   string    `json:"scope"`
	Covers  string    `json:"covers"` // the scope in words
	Granted time.Time `json:"granted"`
	Expires time.Time `json:"expires,omitzero"` // zero for the rest of the session
}

// scope is what an approval covers. Under a rule on the call as a whole, that is
// the tool. Under a rule on actions it is those same actions, or these very
// arguments where an action does not say all that it does.
func (j *judgement) scope() string {
	var parts []string
	for _, match := range j.ruling.Matches {
		if match.Actions == nil {
			parts = append(parts, fmt.Sprintf("%q %q", match.Rule.Digest, j.Tool.Name))
		}
		for _, a := range match.Actions {
			what := j.digest
			if j.specific(a) {
				what = fmt.Sprint(a, a.Traits, a.Dir)
			}
			parts = append(parts, fmt.Sprintf("%q %q", match.Rule.Digest, what))
		}
	}
	slices.Sort(parts)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, slices.Compact(parts))))
}

// specific reports whether an action says all that it does. A placeholder in it
// may stand for any number of values.
func (j *judgement) specific(a *action.Action) bool {
	return a.Specific() && len(j.arguments.findings) == 0
}

// covers puts [judgement.scope] into words. They are stored, so they name no
// argument, which could be a secret.
func (j *judgement) covers() string {
	if j.placement.covers != "" && len(j.ruling.Matches) == 1 {
		return display.Line(j.placement.covers)
	}
	if j.placement.covers != "" {
		return display.Line(fmt.Sprintf("%s, stopped in the same way by %s", j.placement.covers, j.ruleNames()))
	}
	var targets []string
	for _, match := range j.ruling.Matches {
		for _, a := range match.Actions {
			target := display.Clip(a.String(), maxTargetChars, 1)
			switch {
			case !j.specific(a):
				return display.Line(fmt.Sprintf("this very %s call, stopped only by %s", j.Tool.Name, j.ruleNames()))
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
	if targets != nil {
		return display.Line(fmt.Sprintf("calls that %s, stopped only by %s", strings.Join(targets, " and "), j.ruleNames()))
	}
	return display.Line(fmt.Sprintf("every %s call stopped only by %s, whatever its arguments", j.Tool.Name, j.ruleNames()))
}

func (j *judgement) ruleNames() string {
	var names []string
	for _, match := range j.ruling.Matches {
		if name := match.Rule.Name(); match.Rule.Untrusted {
			names = append(names, "the rule "+name)
		} else {
			names = append(names, name)
		}
	}
	return strings.Join(slices.Compact(names), " and ")
}

// window is the shortest of the asking rules', so none if any has none.
func (j *judgement) window() time.Duration {
	window := j.ruling.Matches[0].Rule.Window
	for _, match := range j.ruling.Matches {
		window = min(window, match.Rule.Window)
	}
	return window
}

// onceOnly reports whether no approval may outlast the call. What a faulty file
// was meant to stop is unknown, so under one the person sees every call.
func (j *judgement) onceOnly() bool { return j.placement.forOneRun() || j.policy.Faulty() }

// approval returns what a choice grants, and whether that outlasts the call.
func (j *judgement) approval(choice Choice, now time.Time) (granted Approval, lasts bool) {
	granted = Approval{Scope: j.scope(), Covers: j.covers(), Granted: now}
	if choice == ForSession {
		return granted, true
	}
	granted.Expires = now.Add(j.window())
	return granted, j.window() > 0
}

func approvalsKey(session string) string { return "approvals/" + session }

// approvals returns the live ones. A clock set back before the start of a window
// closes it, and does not lengthen it.
func (s *Session) approvals() ([]Approval, error) {
	var held []Approval
	_, err := s.guard.Store.State(approvalsKey(s.id), &held)
	now := s.guard.Now()
	return slices.DeleteFunc(held, func(a Approval) bool {
		return !a.Expires.IsZero() && (!now.Before(a.Expires) || now.Before(a.Granted))
	}), err
}

func (s *Session) keep(approvals []Approval) store.State {
	return store.State{Key: approvalsKey(s.id), Value: approvals, Expires: s.guard.Now().Add(sessionLife)}
}

// Revoke drops the session's approvals and returns how many were live.
func (s *Session) Revoke() (int, error) {
	defer s.guard.lock(s.id)()
	held, err := s.approvals()
	if err != nil {
		return 0, err
	}
	return len(held), s.record(store.Change{
		Entries: []store.Entry{{Kind: "revoke", Summary: "revoked " + display.Count(len(held), "approval")}},
		States:  []store.State{{Key: approvalsKey(s.id)}},
		Sync:    true,
	})
}
