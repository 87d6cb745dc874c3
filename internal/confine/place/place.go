// Package place decides where a command runs: as usual, in the sandbox, or
// outside it with the person's consent. Start with [Placer.Call]. It starts no
// command, and records nothing.
package place

import (
	"cmp"
	"fmt"
	"sync/atomic"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/confine/profile"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/label"
	"picket/internal/core/rule"
	"picket/internal/policy"
)

// Shell is what an agent says about its commands. The zero value is an agent
// that confines none, for which the sandbox decides nothing.
type Shell struct {
	Confines bool   `json:"confines,omitzero"`  // it obeys a [Confinement]
	Obstacle string `json:"obstacle,omitempty"` // why it cannot do so now
}

// Placer places the commands of one session.
type Placer struct {
	probes  *Probes
	builder profile.Builder
	shell   atomic.Pointer[Shell]
	// support is kept once it has a back end, since a later trial that failed
	// under load would set the session free. It is under the lock of probes.
	support profile.Support
}

// NewPlacer returns a placer for an agent's shell.
func NewPlacer(probes *Probes, shell Shell) *Placer {
	p := &Placer{probes: probes}
	p.SetShell(shell)
	return p
}

// SetShell replaces what the agent has said.
func (p *Placer) SetShell(shell Shell) { p.shell.Store(&shell) }

// Situation is how a session stands when a command is placed.
type Situation struct {
	Policy  *policy.Policy
	Env     action.Env
	Label   label.Label
	Packs   []policy.Pack // those that demand a profile
	Consent Consent
}

// Confinement is how an agent must run a command.
type Confinement struct {
	Backend profile.Backend  `json:"backend"` // empty leaves the choice to the runner
	Profile *profile.Profile `json:"profile,omitzero"`
	// ID names the profile to a client, which then need not be sent it again.
	ID string `json:"id,omitempty"`
}

// Placement is where a command runs. The zero value is as usual.
type Placement struct {
	// Name is the profile's, or else outside or unavailable.
	Name        string
	Confinement *Confinement
	Objections  []rule.Objection
}

// The names for a command that a profile applies to, but does not confine.
const (
	runsOutside = "outside"
	unavailable = "unavailable"
)

// Call is a call, with what the gates before this one have made of it.
type Call struct {
	call.Call
	Actions []action.Action
	Ruling  rule.Ruling
	Digest  string // of its arguments
	// NewHosts holds the connections that the person is about to be asked about.
	NewHosts []*action.Action
}

// Call places a tool call. Only one that runs a command has a placement.
func (p *Placer) Call(at Situation, c Call) Placement {
	command, isCommand := commandOf(c.Call)
	if !isCommand {
		return Placement{}
	}
	if isSuspicious(at.Label) { // the secret that this very call reads must not leave with it
		for _, source := range c.Ruling.Sources {
			at.Label = at.Label.Admit(source.Rule.Contract.Delta)
		}
	}
	demand := p.demandAt(at)
	if command.Language == call.PowerShell {
		demand.obstacle = "PowerShell is not confined"
	}
	placement := demand.place(at)
	if placement.Confinement == nil {
		return placement
	}
	asks := grant(at, c, command.Command, placement.Confinement.Profile)
	placement = meetNeeds(at, c, command.Command, placement, demand.support)
	if placement.Confinement != nil {
		asks = append(asks, settleDotenv(at, c, command.Command, placement.Confinement.Profile)...)
		asks = append(asks, foreseeHandOffs(at, c, placement.Confinement.Profile.Name)...)
		placement.Objections = append(placement.Objections, asks...)
	}
	return placement
}

// commandOf also counts a shell tool whose arguments could not be read: it runs something.
func commandOf(c call.Call) (call.Shell, bool) {
	if command, ok := c.Op.(call.Shell); ok {
		return command, true
	}
	switch c.Tool.Name {
	case "bash":
		return call.Shell{}, true
	case "powershell":
		return call.Shell{Language: call.PowerShell}, true
	}
	return call.Shell{}, false
}

// Direct is a command that is no tool call.
type Direct struct {
	Typed    bool   `json:"typed,omitzero"`     // by the person, with !
	Obstacle string `json:"obstacle,omitempty"` // why the agent could not confine it
	// Always confines it whatever the mode and the label, as `picket run` does,
	// to Profile or else to the policy's usual one.
	Always  bool   `json:"always,omitzero"`
	Profile string `json:"profile,omitempty"`
	// Text is the command, which the guard fills in.
	Text string `json:"-"`
}

// Direct places such a command. It is confined or refused, and never asked about.
func (p *Placer) Direct(at Situation, command Direct) (Placement, error) {
	if command.Always {
		return confineAlways(at, command)
	}
	if command.Typed && !at.Policy.Sandbox.Typed {
		return Placement{}, nil
	}
	demand := p.demandAt(at)
	demand.obstacle = cmp.Or(demand.obstacle, command.Obstacle)
	placement := demand.place(at)
	if placement.Confinement != nil {
		settleDotenv(at, Call{}, "", placement.Confinement.Profile)
	}
	return placement, nil
}

func confineAlways(at Situation, command Direct) (Placement, error) {
	for _, file := range at.Policy.Files {
		if file.State == policy.Broken {
			const repair = "mend the file; until then nothing runs, since it may hide paths"
			return Placement{}, hint.Errorf("%s", file.Problem).With(repair)
		}
	}
	names := at.Policy.Sandbox.Profiles(false)
	names[0] = cmp.Or(command.Profile, names[0])
	filled, err := profile.Build(at.Policy, at.Env, names...)
	if err != nil {
		return Placement{}, err
	}
	openDotenv(at, names, filled)
	grantTyped(at.Env, command.Text, filled)
	return Placement{Name: filled.Name, Confinement: &Confinement{Profile: filled}}, nil
}

// demand is how far a session's commands must be confined, and whether they can be.
type demand struct {
	builder  *profile.Builder
	profiles []string // nil while commands run as usual
	by       string   // what forbids carrying on without a sandbox, if anything does
	support  profile.Support
	obstacle string // why nothing can be confined
}

func (p *Placer) demandAt(at Situation) (d demand) {
	if !p.shell.Load().Confines {
		return d
	}
	d.builder = &p.builder
	settings := &at.Policy.Sandbox
	for _, pack := range at.Packs {
		d.profiles = append(d.profiles, pack.Profile)
		d.by = "the pack " + pack.ID
	}
	if settings.Mode == policy.SandboxAlways {
		d.by = `mode = "always" under [sandbox]`
	}
	isOff := settings.Mode == policy.SandboxOff
	if isOff && d.by == "" {
		return d
	}
	d.support, d.obstacle = p.findSupport(at)
	couldLeak := !isOff && isSuspicious(at.Label) && isPrivate(at.Label)
	usual := settings.Profiles(couldLeak)
	if d.support.Filtering == "" {
		usual = settings.ProfilesWithoutFilter(couldLeak)
	}
	d.profiles = append(usual, d.profiles...)
	return d
}

func (d demand) place(at Situation) Placement {
	switch {
	case d.profiles == nil:
		return Placement{}
	case d.obstacle != "" && d.by == "":
		return Placement{Name: unavailable}
	case d.obstacle != "":
		return refuse(d.refusal())
	}
	filled, err := d.builder.Build(at.Policy, at.Env, d.profiles...)
	if err != nil {
		return refuse(fmt.Sprintf("A package asks for a profile, but %v. Tell the user.", err))
	}
	if d.support.Filtering == "" {
		filled.Filter = nil
	}
	return Placement{Name: filled.Name, Confinement: &Confinement{Backend: d.support.Backend, Profile: filled}}
}

func (d demand) refusal() string {
	const text = "No command runs, since %s demands a sandbox, and %s. `picket doctor` says more."
	return fmt.Sprintf(text, d.by, d.obstacle)
}

func refuse(reason string) Placement {
	objection := rule.Object("sandbox.unavailable", rule.Never, display.Line(reason))
	return Placement{Name: unavailable, Objections: []rule.Objection{objection}}
}

func isSuspicious(l label.Label) bool { return l.Trust.Below(label.Label{}.Trust) }

func isPrivate(l label.Label) bool { return len(l.Audience) > 0 }
