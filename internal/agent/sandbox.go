package agent

import (
	"picket/internal/agent/setup"
	"picket/internal/policy"
)

// Sandboxed is an agent with a sandbox of its own, which Picket's cannot nest in.
type Sandboxed interface {
	Adapter
	// ConnectSandbox follows [Adapter.Connect]. It plans what weakens nothing, and returns what only the person
	// can decide.
	ConnectSandbox(plan *setup.Plan, where policy.Where, project bool, limits Limits) ([]Offer, error)
}

// Limits is as much of Picket's sandbox as an agent's own can be told.
type Limits struct {
	HasBackend bool     // Picket's own can confine commands here
	Hidden     []string // absolute paths, which may hold wildcards
	Hosts      []string // those that the person has allowed for everything
}

// Offer is a change that init makes only when the person asks for that very one.
type Offer struct {
	Name string // for --accept
	Text string // what it gives, and what it costs
	Plan func(*setup.Plan) error
}

// The names of the offers.
const (
	OfferLimits = "limits" // write Picket's limits into the agent's own sandbox
	OfferDotenv = "dotenv" // have the agent skip a project's .env, which hides Picket's variable
	OfferSwap   = "swap"   // put Picket's sandbox in the place of the agent's own
)

// SandboxCheck names the check that says whose sandbox holds an agent's commands.
func SandboxCheck(id string) string { return id + "-sandbox" }

// WithSandbox adds that check to an agent's, if they show that it is guarded.
func (t Trial) WithSandbox(checks []Check, checkSandbox func(Trial) Check) []Check {
	if len(checks) == 0 || checks[0].Status != OK {
		return checks
	}
	return append(checks, checkSandbox(t))
}

// Confined is that check, where Picket's does.
func Confined(id string) Check {
	const detail = "its commands start through Picket, which judges and places each"
	return Check{Name: SandboxCheck(id), Status: OK, Detail: detail}
}

// Unconfined is that check, where Picket's does not.
func (t Trial) Unconfined(id, cause, repair string) Check {
	check := Check{Name: SandboxCheck(id), Status: Warn, Hint: repair, Unconfined: true}
	check.Detail = "Picket does not confine its commands: " + cause
	if t.Policy.Sandbox.Mode == policy.SandboxAlways {
		check.Status = Fail
		check.Detail = "no command runs, since the mode is always: " + cause
	}
	return check
}
