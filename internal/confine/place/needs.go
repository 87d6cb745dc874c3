package place

import (
	"fmt"
	"strings"

	"picket/internal/confine/outside"
	"picket/internal/confine/profile"
	"picket/internal/core/action"
	"picket/internal/core/rule"
)

const atLarge = "It would run outside the sandbox, with your credentials, your files and the network."

// confined is a command that its profile may keep from working.
type confined struct {
	*outside.Command
	digest string
}

// meetNeeds gives a command what it visibly needs, and no more than that.
func meetNeeds(at Situation, c Call, text string, inside Placement, support profile.Support) Placement {
	limits := inside.Confinement.Profile
	command := confined{
		Command: &outside.Command{Actions: c.Actions, Env: at.Env, Profile: limits, NoHandOffs: support.NoHandOffs},
		digest:  c.Digest,
	}
	if requestsOutside(text) {
		return command.askOnRequest()
	}
	if change := command.SettingsChangeAmongOthers(); change != nil {
		return refuseAmongOthers(change, inside.Name)
	}
	need, needy := command.Need()
	if need != "" {
		return command.askForOutside(need, needy)
	}

	limits.Uncover(c.Ruling.Matches())
	if limits.Closed && command.Connects() {
		inside.Name += ", network open"
		inside.Objections = command.askForNetwork()
		limits.Closed = false
	}
	return inside
}

func refuseAmongOthers(change *action.Action, profileName string) Placement {
	client := change.Argv[0]
	reason := "A change to the user's settings for " + client + " runs outside the sandbox, and the rest of this " +
		"command need not. Send the change as a command of its own, and then the rest."
	objection := rule.Object(outsideRule, rule.Never, reason)
	objection.About = []*action.Action{change}
	objection.NamesAnotherWay = true
	return Placement{Name: profileName, Objections: []rule.Objection{objection}}
}

func requestsOutside(text string) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.TrimSpace(first) == profile.OutsideRequest
}

func (c confined) askOnRequest() Placement {
	reason := "The model asks to leave the profile " + c.Profile.Name + " for one run. " + atLarge
	objection := ask("sandbox.request", c.Profile.Name, c.digest, reason)
	objection.Quotes = profile.OutsideRequest
	objection.OnceOnly = true
	return Placement{Name: runsOutside, Objections: []rule.Objection{objection}}
}

func (c confined) askForOutside(need string, needy []*action.Action) Placement {
	const text = "The command needs %s, and the profile %s is in force. %s"
	objection := ask(outsideRule, c.Profile.Name, c.digest, fmt.Sprintf(text, need, c.Profile.Name, atLarge))
	objection.Covers = "this very command, outside the sandbox"
	objection.About = needy
	lacksNetwork := c.Profile.Closed && c.Connects()
	if !lacksNetwork && c.Profile.Writes(c.Profile.Project) {
		objection.QuietedBy = allowWrites(needy, c.Actions, c.Profile)
	}
	return Placement{Name: runsOutside, Objections: []rule.Objection{objection}}
}

func (c confined) askForNetwork() []rule.Objection {
	reason := "The command needs the network, which the profile " + c.Profile.Name +
		" closes. It would run in the sandbox, with the network open."
	objection := ask(networkRule, c.Profile.Name, c.digest, reason)
	objection.Covers = "this very command, with the network open"
	for i := range c.Actions {
		if c.Actions[i].Kind == action.Connect {
			objection.About = append(objection.About, &c.Actions[i])
		}
	}
	return []rule.Objection{objection}
}

// ask binds an approval to the profile and the scope.
func ask(id, profileName, scope, reason string) rule.Objection {
	objection := rule.Object(id, rule.Ask, reason)
	objection.Digest = id + "\x00" + profileName + "\x00" + scope
	return objection
}
