package guard

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/confine/hosts"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/guard/state"
)

// maxConnectionDialogs is how often one command may interrupt the person with its connections.
const maxConnectionDialogs = 5

// Connection is one that a confined command is making, and that waits for a verdict.
type Connection struct {
	hosts.Connection
	Command string // as the model or the person wrote it
	Asked   int    // how many dialogs the command's connections have opened
}

const addressArgument = "connects to"

// ConnectionRequest makes a connection a call of its own, under the id of its command's call.
// approved is as for [HandOffRequest].
func ConnectionRequest(id string, connection Connection, approved []string) (Request, error) {
	if connection.Host == "" || !filepath.IsAbs(connection.Dir) {
		return Request{}, errors.New("the connection lacks its host or its folder")
	}
	input := map[string]any{"command": connection.Command, addressArgument: connection.Address()}
	if connection.Program != "" {
		input["program"] = connection.Program
	}
	if connection.Upload != "" {
		input["request"] = connection.Upload
	}
	return Request{
		Use:        call.Use{ID: id, Tool: call.Tool{Name: "bash"}, Input: input},
		Cwd:        connection.Dir,
		Connection: &connection,
		Approved:   approved,
	}, nil
}

// connectionAction is all that a connection does.
func (c *Case) connectionAction() action.Action {
	to := c.Request.Connection
	a := action.Action{Kind: action.Connect, Host: action.CanonicalHost(to.Host), Traits: action.Live}
	switch {
	case to.Host == hosts.Localhost: // any other name for it would be looked up
		a.Traits |= action.Local
	case c.bringsText():
		a.Traits |= action.Inbound
	}
	if to.Upload != "" {
		a.Traits |= action.Upload | action.Web
	}
	return a
}

// bringsText reports whether a connection counts as curl's would. Cloning and installing do not.
func (c *Case) bringsText() bool {
	to := c.Request.Connection
	isGit := strings.HasPrefix(to.Program, "git-remote-")
	return !isGit && !onlyInstalls(c.commandActions()) && !c.servesPackages()
}

// commandActions are those of the command that makes a connection.
func (c *Case) commandActions() []action.Action {
	return actionsOf(c.Request, call.Shell{Command: c.Request.Connection.Command}, c.env)
}

// onlyInstalls reports whether a command runs clients that download by their own settings, and nothing else of note.
func onlyInstalls(actions []action.Action) bool {
	isClient := map[*action.Action]bool{}
	var run *action.Action
	for i := range actions {
		a := &actions[i]
		if a.Kind == action.Run {
			run = a
		}
		if a.Kind == action.Connect && a.Traits&(action.Implied|action.Inbound|action.Upload) == action.Implied {
			isClient[run] = true
		}
	}
	for i, a := range actions {
		isPlain := len(a.Argv) > 0 && onlyPassesText(a.Argv[0])
		if a.Kind == action.Run && !isClient[&actions[i]] && !isPlain {
			return false
		}
	}
	return len(isClient) > 0
}

// connectionRules leaves out the rules and defaults that have had their say on the whole command.
func connectionRules(all rule.Policy) rule.Policy {
	var rules []*rule.Rule
	for _, set := range all.Sets {
		for _, r := range set.Rules() {
			if r.Actions != nil && r.Actions.Connect != nil {
				rules = append(rules, r)
			}
		}
	}
	all.Sets = []*rule.Set{rule.NewSet(rules)}
	all.Defaults = rule.Defaults{call.Builtin: rule.DefaultAllow}
	return all
}

// reach says how much of its host an allowed connection may use.
func (c *Case) reach(resolved resolution) hosts.Reach {
	to := c.Request.Connection
	if to == nil {
		return ""
	}
	asNew := c.Actions[0]
	asNew.Traits &^= action.Known
	wouldAsk := slices.ContainsFunc(c.Policy.BuiltIn.Rules(), func(r *rule.Rule) bool {
		return r.Holds(rule.Hosts) && r.Actions.Matches(&asNew)
	})
	approvals, _ := c.session.approvals() // without them, less is granted
	switch {
	case to.Upload != "":
		return hosts.Everything
	case to.Via != "" || c.learntHosts().HasLogin(to.Host):
		return hosts.Downloads // only so can a redirect be followed, or the login be added
	case resolved.answer != "" && c.newHosts() != nil:
		_, chosen := resolved.answer.split()
		return chosen
	case !wouldAsk, slices.Contains(c.typed, asNew.Host), c.hasHostApproval(asNew.Host, hosts.Everything, approvals):
		return hosts.Everything
	}
	return hosts.Downloads
}

// A no to a host that a script tried holds for the session, or each of its runs would ask again.
// It is kept among the approvals, so that revoking them asks afresh. So does a command that names the host.

func (c *Case) refusedScope() string {
	return "refused " + hostScope(c.Actions[0].Host, hosts.Everything)
}

func (c *Case) triesNewHost() bool {
	to := c.Request.Connection
	return to != nil && to.Upload == "" && c.newHosts() != nil
}

// stageRefusal keeps a no that the person gave to this very connection.
func (tx *transaction) stageRefusal(c *Case) error {
	if c.Request.Connection == nil || c.Request.Answer.Choice != No {
		return nil
	}
	approvals, err := tx.session.approvals()
	if err != nil {
		return err
	}
	c.dropApproved(approvals)
	if !c.triesNewHost() || c.Request.Answer.Question != c.questionID() {
		return nil
	}
	covers := display.Line(state.CoversNothing + display.Clip(c.Actions[0].Host, maxTargetChars, 1) + " stays refused")
	return tx.keep(state.Approval{Scope: c.refusedScope(), Covers: covers, Granted: tx.session.guard.Now()})
}

// connectionRefusal tells the model why a connection was refused.
func (c *Case) connectionRefusal(by Choice) string {
	var cause string
	switch by {
	case No:
		cause = "the user declined it, or an earlier question of this command"
	case refusedBefore:
		cause = "the user has declined this host in this session"
	case tooManyDialogs:
		cause = "this command has asked about too many hosts"
	case noDialog:
		cause = fmt.Sprintf("it needs the user's approval (%s), and there is nobody to ask", c.rulesForModel())
	case "":
		cause = fmt.Sprintf("the policy forbids it (%s)", c.rulesForModel())
	default:
		cause = "the user was asked, and gave no answer"
	}
	text := fmt.Sprintf("The sandbox refused the %s: %s.", c.subject(), cause)
	if !c.Request.ForPerson {
		text += " " + doNotRetry + "."
	}
	if by == No {
		text += c.Request.Answer.NoteForModel()
	}
	if c.newHosts() == nil {
		return text + c.reasonForModel() + seeWhy
	}
	return text + c.hostRepair()
}

// connectionSubject names a connection. Its host may be made of a secret.
func (c *Case) connectionSubject() string {
	to := c.Request.Connection
	subject := "connection to " + to.Address()
	if to.Upload != "" {
		subject += " (" + to.Upload + ")"
	}
	return display.Line(display.Clip(c.arguments.Hide(subject), 2*maxTargetChars, 1))
}
