package place

import (
	"fmt"
	"slices"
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
func meetNeeds(at Situation, c Call, text string, inside Placement) Placement {
	limits := inside.Confinement.Profile
	command := confined{
		Command: &outside.Command{
			Text:    text,
			Actions: c.Actions,
			Env:     at.Env,
			Profile: limits,
			Lists:   at.Policy.Sandbox.Lists,
		},
		digest: c.Digest,
	}
	if requestsOutside(text) {
		return command.askOnRequest()
	}

	needs := command.Needs()
	reachesOut := func() bool { return command.Connects() || needs != nil && command.UsesRemote() }
	lacksNetwork := limits.Closed && reachesOut()
	// Finding out whether a command is plain can start git, so it comes last.
	mayLeave := needs != nil && (lacksNetwork || limits.Writes(at.Env.Project))
	if mayLeave && command.Plain(command.Lists) {
		if !lacksNetwork {
			return Placement{Name: runsOutside}
		}
		needs[0].Optional = false // the person is asked in any case, and the answer should make it work
	}
	needs = slices.DeleteFunc(needs, func(n outside.Need) bool { return n.Optional })
	if len(needs) > 0 {
		placement := command.askForOutside(needs)
		if !lacksNetwork && limits.Writes(at.Env.Project) {
			placement.Objections[0].QuietedBy = command.allowNeeds(needs)
		}
		return placement
	}

	limits.Uncover(c.Ruling.Matches())
	if lacksNetwork {
		inside.Name += ", network open"
		inside.Objections = command.askForNetwork()
		limits.Closed = false
	}
	return inside
}

func requestsOutside(text string) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.TrimSpace(first) == profile.OutsideRequest
}

func (c confined) askOnRequest() Placement {
	reason := "The model asks to leave the profile " + c.Profile.Name + " for one run. " + atLarge
	objection := c.ask("sandbox.request", c.digest, reason)
	objection.OnceOnly = true
	return Placement{Name: runsOutside, Objections: []rule.Objection{objection}}
}

func (c confined) askForOutside(needs []outside.Need) Placement {
	scope := c.digest
	covers := "this very command, outside the sandbox"
	if programs := c.neededPrograms(needs); programs != "" {
		scope = programs
		covers = "commands of only " + programs + " and text filters, outside the sandbox"
	}
	const text = "The command needs %s, and the profile %s is in force. %s"
	objection := c.ask("sandbox.outside", scope, fmt.Sprintf(text, needs[0].What, c.Profile.Name, atLarge))
	objection.Covers = covers
	return Placement{Name: runsOutside, Objections: []rule.Objection{objection}}
}

func (c confined) askForNetwork() []rule.Objection {
	reason := "The command needs the network, which the profile " + c.Profile.Name +
		" closes. It would run in the sandbox, with the network open."
	objection := c.ask("sandbox.network", c.digest, reason)
	objection.Covers = "this very command, with the network open"
	return []rule.Objection{objection}
}

// ask binds an approval to the profile and the scope.
func (c confined) ask(id, scope, reason string) rule.Objection {
	objection := rule.Object(id, rule.Ask, reason)
	objection.Digest = id + "\x00" + c.Profile.Name + "\x00" + scope
	return objection
}

// allowNeeds returns the lines of policy that would meet all the needs, if any would.
func (c confined) allowNeeds(needs []outside.Need) (lines []rule.Allowance) {
	var needy []*action.Action
	for _, need := range needs {
		needy = append(needy, need.Action)
	}
	if c.neededPrograms(needs) == "" {
		return allowWrites(needy, c.Actions, c.Profile)
	}
	for _, run := range slices.DeleteFunc(needy, c.Lists) {
		lines = append(lines, rule.AllowProgram(run.Argv[0]))
	}
	return lines
}

// neededPrograms names the programs that need to be outside, if the command
// runs nothing else. Otherwise an approval of docker would let any script out beside it.
func (c confined) neededPrograms(needs []outside.Need) string {
	var names []string
	for _, need := range needs {
		if need.Action.Kind != action.Run {
			return ""
		}
		names = append(names, need.Action.Argv[0])
	}
	raisesPrivileges := slices.Contains(names, "sudo") || slices.Contains(names, "doas")
	isNeeded := func(a *action.Action) bool { return len(a.Argv) > 0 && slices.Contains(names, a.Argv[0]) }
	if raisesPrivileges || !c.Plain(isNeeded) {
		return ""
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}
