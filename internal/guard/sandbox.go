package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/confine/outside"
	"picket/internal/confine/profile"
	"picket/internal/core/action"
	"picket/internal/core/label"
	"picket/internal/core/rule"
	"picket/internal/policy"
	"picket/internal/store"
)

// Confinement is how an agent must run a command.
type Confinement struct {
	Backend profile.Backend  `json:"backend"`
	Profile *profile.Profile `json:"profile"`
}

// What stands in place of a profile's name for a command that a profile applies to, but does not confine.
const (
	runsOutside = "outside"
	unavailable = "unavailable"
)

// placement is where a command runs. The zero value is as usual.
type placement struct {
	place       string
	confinement *Confinement

	objection *rule.Rule // nil for none
	covers    string     // what approving that for the session covers; empty if it holds for one run only
}

// place decides where a shell call runs, and adds the sandbox's objection to the ruling.
func (s *Session) place(j *judgement) {
	if j.ruling.Verdict == rule.Never || j.Tool.Name != "bash" && j.Tool.Name != "powershell" {
		return
	}
	label := j.label
	if isSuspicious(label) { // the secret that this very call reads must not leave with it
		for _, source := range j.ruling.Sources {
			label = label.Admit(source.Rule.Contract.Delta)
		}
	}
	state := s.sandboxAt(j.policy, label)
	if j.Tool.Name == "powershell" {
		state.obstacle = "PowerShell is not confined"
	}
	if j.placement = s.confine(j.policy, state); j.placement.confinement != nil {
		s.makeRoom(j)
	}
	if objection := j.placement.objection; objection != nil {
		j.ruling = j.ruling.With(rule.Match{Rule: objection})
	}
}

func (s *Session) confine(current *policy.Policy, state sandboxState) placement {
	refusal := func(reason string) placement {
		return placement{place: unavailable, objection: objection("sandbox.unavailable", rule.Never, "%s", reason).Rule}
	}
	switch {
	case state.profiles == nil:
		return placement{}
	case state.obstacle != "" && state.demandedBy == "":
		return placement{place: unavailable}
	case state.obstacle != "":
		return refusal(state.refusal())
	}
	filled, err := profile.Build(current, current.Env(s.cwd, s.project, s.env), state.profiles...)
	if err != nil {
		return refusal(fmt.Sprintf("A package asks for a profile, but %v. Tell the user.", err))
	}
	return placement{place: filled.Name, confinement: &Confinement{state.support.Backend, filled}}
}

// makeRoom gives a command what it visibly needs, and no more than that.
func (s *Session) makeRoom(j *judgement) {
	args, _ := j.Input.(map[string]any)
	text, _ := args["command"].(string)
	confining := j.placement.confinement.Profile
	command := &outside.Command{Text: text, Actions: j.actions, Env: j.policy.Env(s.cwd, s.project, s.env), Profile: confining, Lists: j.policy.Sandbox.Lists}
	ask := func(id, scope, covers, reason string) {
		j.placement.objection, j.placement.covers = &rule.Rule{ID: id, Digest: id + "\x00" + confining.Name + "\x00" + scope, Verdict: rule.Ask, Reason: reason}, covers
	}
	const atLarge = "It would run outside the sandbox, with your credentials, your files and the network."

	if first, _, _ := strings.Cut(strings.TrimSpace(text), "\n"); strings.TrimSpace(first) == profile.OutsideRequest {
		j.placement = placement{place: runsOutside}
		ask("sandbox.request", j.digest, "", "The model asks to leave the profile "+confining.Name+" for one run. "+atLarge)
		return
	}
	needs := command.Needs()
	lacksNetwork := confining.Closed && (command.Connects() || needs != nil && command.UsesRemote())
	if needs != nil && !lacksNetwork && confining.Writes(s.project) && command.Plain(command.Lists) {
		j.placement = placement{place: runsOutside}
		return
	}
	if lacksNetwork && needs != nil && command.Plain(command.Lists) {
		needs[0].Optional = false // the person is asked in any case, and the answer should make it work
	}
	if needs = slices.DeleteFunc(needs, func(n outside.Need) bool { return n.Optional }); len(needs) > 0 {
		j.placement = placement{place: runsOutside}
		reason := fmt.Sprintf("The command needs %s, and the profile %s is in force. %s", needs[0].What, confining.Name, atLarge)
		if programs := neededPrograms(command, needs); programs != "" {
			ask("sandbox.outside", programs, "commands of only "+programs+" and text filters, outside the sandbox", reason)
		} else {
			ask("sandbox.outside", j.digest, "this very command, outside the sandbox", reason)
		}
		return
	}
	confining.Uncover(j.ruling.Matches)
	if lacksNetwork {
		ask("sandbox.network", j.digest, "this very command, with the network open",
			"The command needs the network, which the profile "+confining.Name+" closes. It would run in the sandbox, with the network open.")
		confining.Closed, j.placement.place = false, confining.Name+", network open"
	}
}

// neededPrograms names the programs that need to be outside, if the command
// runs nothing else. Otherwise an approval of docker would let any script out beside it.
func neededPrograms(command *outside.Command, needs []outside.Need) string {
	var names []string
	for _, need := range needs {
		if need.Action.Kind != action.Run || need.Action.Argv[0] == "sudo" || need.Action.Argv[0] == "doas" {
			return ""
		}
		names = append(names, need.Action.Argv[0])
	}
	if !command.Plain(func(a *action.Action) bool { return len(a.Argv) > 0 && slices.Contains(names, a.Argv[0]) }) {
		return ""
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

// forOneRun reports whether no approval may outlast the call.
func (p placement) forOneRun() bool { return p.objection != nil && p.covers == "" }

// Unjudged is a command that no rule judges.
type Unjudged struct {
	Typed    bool   `json:"typed,omitzero"`     // by the person, with !
	Obstacle string `json:"obstacle,omitempty"` // why the agent could not confine it
}

// Placed answers an [Unjudged]. With neither field, the command runs as usual.
type Placed struct {
	Confinement *Confinement `json:"confinement,omitzero"`
	Refusal     string       `json:"refusal,omitempty"`
}

// Place decides and records where such a command runs.
func (s *Session) Place(command Unjudged) (Placed, error) {
	current := s.policy.Current()
	label, err := s.Label()
	if err != nil || command.Typed && !current.Sandbox.Typed {
		return Placed{}, err
	}
	state := s.sandboxAt(current, label)
	state.obstacle = cmp.Or(state.obstacle, command.Obstacle)
	found := s.confine(current, state)
	if found.place == "" {
		return Placed{}, nil
	}
	placed := Placed{Confinement: found.confinement}
	entry := store.Entry{Kind: "sandbox", Outcome: string(Run), Sandbox: found.place, Summary: "a command that was no tool call"}
	if found.objection != nil {
		entry.Outcome, placed.Refusal = string(Block), display.Line(found.objection.Reason)
	}
	return placed, s.record(store.Change{Entries: []store.Entry{entry}})
}

func isSuspicious(current label.Label) bool { return current.Trust.Below(label.Label{}.Trust) }

func isPrivate(label label.Label) bool { return len(label.Audience) > 0 }
