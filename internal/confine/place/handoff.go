package place

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/table"
	"picket/internal/core/action"
	"picket/internal/core/program"
	"picket/internal/core/rule"
)

// The objections to leaving the sandbox.
const (
	outsideRule = "sandbox.outside"
	networkRule = "sandbox.network"
	concernRule = "sandbox.hand-off"
)

// handedOff is the place of a program that a confined command has started.
const handedOff = "hand-off"

// HandOff is a program that a confined command has started, and that waits for a verdict.
type HandOff handoff.Question

// Name is the program's.
func (h *HandOff) Name() string { return h.Argv[0] }

// Command is the bash command with the same meaning. Nothing in it is expanded.
func (h *HandOff) Command() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(h.Env)) {
		text.WriteString(name + "=" + program.Quote([]string{h.Env[name]}) + " ")
	}
	return strings.ToValidUTF8(text.String()+program.Quote(h.Argv), "\uFFFD")
}

// Run picks the program's own run from the actions of [HandOff.Command]. It is nil if they could not be worked out.
func (h *HandOff) Run(actions []action.Action) *action.Action {
	for i := range actions {
		a := &actions[i]
		if a.Kind == action.Run && len(a.Argv) > 0 && a.Argv[0] == h.Name() {
			return a
		}
	}
	return nil
}

// Connections returns an action for each host that the program is to reach from outside. h may be nil.
func (h *HandOff) Connections() (actions []action.Action) {
	if h == nil {
		return nil
	}
	for _, address := range h.Hosts {
		connect := action.Action{Kind: action.Connect, Host: action.CanonicalHost(action.HostOf(address))}
		connect.Traits = action.Web
		if h.Uploads {
			connect.Traits |= action.Upload
		}
		if action.IsLocal(connect.Host) {
			connect.Traits |= action.Local
		}
		actions = append(actions, connect)
	}
	return actions
}

// Reaches reports whether an action is like one of [HandOff.Connections].
func (h *HandOff) Reaches(a *action.Action) bool {
	isSame := func(connect action.Action) bool { return a.Kind == connect.Kind && a.Host == connect.Host }
	return slices.ContainsFunc(h.Connections(), isSame)
}

// Place says what stands against the hand-off, apart from the rules.
func (h *HandOff) Place(at Situation, c Call) Placement {
	placement := Placement{Name: handedOff}
	run := h.Run(c.Actions)
	isListed := run != nil && at.Policy.Sandbox.Lists(run)
	if h.Leaves && !isListed {
		placement.Objections = append(placement.Objections, programObjection(h.Name(), h.Profile))
	}
	if h.Network && h.Closed {
		reason := fmt.Sprintf("%s needs the network, which the profile %s closes.", h.Name(), h.Profile)
		objection := ask(networkRule, h.Profile, c.Digest+h.Dir, reason)
		objection.Covers = "this very hand-off, with the network open"
		placement.Objections = append(placement.Objections, objection)
	}
	for _, concern := range h.Concerns {
		placement.Objections = append(placement.Objections, concernObjection(h.Name(), h.Profile, concern))
	}
	return placement
}

// foreseeHandOffs asks about each program that is handed off to reach a new host, so that one dialog does for both.
func foreseeHandOffs(at Situation, c Call, profileName string) (objections []rule.Objection) {
	const most = 20 // the others ask when they happen
	for _, connection := range c.NewHosts[:min(len(c.NewHosts), most)] {
		for _, objection := range foresee(at, action.RunBehind(connection, c.Actions), profileName) {
			objection.General = true // whichever hand-off of the command meets it
			objection.About = []*action.Action{connection}
			isSame := func(other rule.Objection) bool { return other.Digest == objection.Digest }
			if !slices.ContainsFunc(objections, isSame) {
				objections = append(objections, objection)
			}
		}
	}
	return objections
}

func foresee(at Situation, run *action.Action, profileName string) (objections []rule.Objection) {
	if run == nil || run.Words() == nil {
		return nil
	}
	for _, handedOff := range table.Programs() {
		if handedOff.Name != run.Words()[0] {
			continue // one that is started by its path is not handed off
		}
		if handedOff.Starts != nil {
			for _, argv := range handedOff.Starts(run.Words()[1:]) {
				objections = append(objections, foresee(at, runOf(argv), profileName)...)
			}
		}
		if handedOff.Foresee == nil {
			continue
		}
		if !at.Policy.Sandbox.Lists(run) {
			objections = append(objections, programObjection(handedOff.Name, profileName))
		}
		for _, concern := range handedOff.Foresee(run.Words()[1:]) {
			objections = append(objections, concernObjection(handedOff.Name, profileName, concern))
		}
	}
	return objections
}

func runOf(argv []string) *action.Action {
	var words []program.Word
	for _, arg := range argv {
		words = append(words, program.Word{Text: arg})
	}
	run := &action.Action{Kind: action.Run, Argv: argv, Command: program.Parse(argv[0], words[1:])}
	run.Command.Typed = argv[0]
	return run
}

func concernObjection(name, profileName string, concern handoff.Concern) rule.Objection {
	objection := ask(concernRule, profileName, name+"\x00"+concern.Reason, concern.Reason)
	objection.Covers = name + ", whenever it is asked about for this reason"
	objection.OnceOnly = concern.Once
	objection.Apart = true
	return objection
}

// programObjection asks whether a program may be handed off at all.
func programObjection(name, profileName string) rule.Objection {
	const text = "%s would run with your credentials, which the sandbox hides from the rest of the command. " +
		"A yes holds at least until the command ends."
	objection := ask(outsideRule, profileName, name, fmt.Sprintf(text, name))
	objection.Program = name
	objection.General = true
	objection.Apart = true
	objection.Covers = name + " with your credentials"
	objection.QuietedBy = []rule.Allowance{rule.AllowProgram(name)}
	return objection
}
