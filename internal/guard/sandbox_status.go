package guard

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"picket/internal/base/display"
	"picket/internal/confine/profile"
	"picket/internal/core/label"
	"picket/internal/policy"
)

// Shell is what an agent says about its commands. The zero value is an agent
// that confines none, for which the sandbox decides nothing.
type Shell struct {
	Confines bool   `json:"confines,omitzero"`  // it obeys [Decision.Confinement]
	Obstacle string `json:"obstacle,omitempty"` // why it cannot do so now
}

// SetShell replaces what the agent said when it opened the session.
func (s *Session) SetShell(shell Shell) { s.shell.Store(&shell) }

// sandboxState is how a session's commands stand at one label.
type sandboxState struct {
	profiles   []string // nil while commands run as usual
	demandedBy string   // what forbids carrying on without a sandbox, if anything does
	support    profile.Support
	obstacle   string // why nothing can be confined
}

func (s *Session) sandboxAt(current *policy.Policy, label label.Label) (state sandboxState) {
	if !s.shell.Load().Confines {
		return state
	}
	mode := current.Sandbox.Mode
	for _, pack := range s.packs.Load().list {
		if pack.Profile != "" {
			state.profiles, state.demandedBy = append(state.profiles, pack.Profile), "the pack "+pack.ID
		}
	}
	if mode == policy.SandboxAlways {
		state.demandedBy = `mode = "always" under [sandbox]`
	}
	if suspicious := mode != policy.SandboxOff && isSuspicious(label); suspicious || state.demandedBy != "" {
		state.profiles = append(current.Sandbox.Profiles(suspicious && isPrivate(label)), state.profiles...)
		state.support, state.obstacle = s.support(current)
	}
	return state
}

func (s sandboxState) refusal() string {
	return fmt.Sprintf("No command runs, since %s demands a sandbox, and %s. `picket doctor` says more.", s.demandedBy, s.obstacle)
}

// probes remembers what can confine a command, by search path. Trying it takes a few processes.
type probes struct {
	sync.Mutex
	found   map[string]profile.Support
	expires time.Time
}

func (s *Session) support(current *policy.Policy) (_ profile.Support, obstacle string) {
	switch obstacle := s.shell.Load().Obstacle; {
	case obstacle != "":
		return profile.Support{}, obstacle
	case s.project == "/":
		return profile.Support{}, "the project is the root folder"
	case s.guard.Probe == nil:
		return profile.Support{}, "this process has no sandbox"
	}
	known, path := &s.guard.probes, s.env["PATH"]
	known.Lock()
	defer known.Unlock()
	if now := s.guard.Now(); now.After(known.expires) {
		known.found, known.expires = map[string]profile.Support{}, now.Add(time.Minute)
	}
	if _, ok := known.found[path]; !ok && s.backend.Backend == "" {
		known.found[path] = s.guard.Probe(profile.Widest(current, current.Env(s.cwd, s.project, s.env)), path)
	}
	// A backend is kept, since a later trial that failed under load would set the session free.
	if s.backend.Backend == "" {
		s.backend = known.found[path]
	}
	if s.backend.Backend == "" {
		return s.backend, s.backend.Reason
	}
	return s.backend, ""
}

// briefSandbox names the profile in the footer only while commands are really held to it.
func (s *Session) briefSandbox(current *policy.Policy, brief *Brief) {
	label, err := s.Label()
	state := s.sandboxAt(current, label)
	switch {
	case err != nil || state.profiles == nil:
	case state.obstacle != "" && state.demandedBy != "":
		brief.Footer += " · no sandbox, blocking commands"
		brief.Warnings = append(brief.Warnings, display.Line(state.refusal()))
	case state.obstacle != "":
		brief.Footer += " · no sandbox"
		brief.Warnings = append(brief.Warnings, display.Line("commands are not confined, and rules alone judge them: "+state.obstacle+"."))
	case state.support.Partial:
		brief.Footer += " · sandbox: " + display.Line(policy.ProfileName(state.profiles)) + " (partial)"
		brief.Warnings = append(brief.Warnings, display.Line(state.support.Reason+", so "+state.support.Title+" confines commands. /picket lists what that leaves open."))
	default:
		brief.Footer += " · sandbox: " + display.Line(policy.ProfileName(state.profiles))
	}
}

func (s *Session) sandboxStatus(current *policy.Policy) []string {
	if !s.shell.Load().Confines {
		return []string{"Sandbox: this agent's commands are not confined"}
	}
	label, _ := s.Label() // the lines before these report a failure
	state, heading := s.sandboxAt(current, label), "Sandbox: "+current.Sandbox.Mode.String()+"; "
	if state.profiles == nil && current.Sandbox.Mode == policy.SandboxOff {
		return []string{heading + "no command is confined"}
	}
	support, obstacle := s.support(current)
	switch {
	case obstacle != "" && state.demandedBy != "":
		return []string{heading + state.refusal()}
	case obstacle != "":
		return []string{heading + "no command is confined, since " + obstacle}
	case state.profiles == nil:
		heading += fmt.Sprintf("no command is confined yet; %s will do so once the session is suspicious", support.Backend)
	default:
		heading += fmt.Sprintf("%s confines commands to the profile %s", support.Backend, policy.ProfileName(state.profiles))
	}
	lines := []string{heading}
	for _, gap := range SandboxGaps(current, support) {
		lines = append(lines, "  "+gap)
	}
	return lines
}

// SandboxGaps lists what stays open while a backend confines commands.
func SandboxGaps(current *policy.Policy, support profile.Support) []string {
	gaps := slices.Clone(support.Gaps)
	if support.Reason != "" {
		gaps = slices.Insert(gaps, 0, support.Title+" stands in, since "+support.Reason+".")
	}
	if listed := current.Sandbox.Outside(); len(listed) > 0 {
		gaps = append(gaps, "Plain commands of "+strings.Join(listed, ", ")+" run outside unasked when they need to, and the project's git hooks with them.")
	}
	if !current.Sandbox.Typed {
		gaps = append(gaps, "Commands that you type with ! are not confined. typed = true under [sandbox] confines them.")
	}
	return append(gaps, "A background process keeps the profile that it started with.")
}
