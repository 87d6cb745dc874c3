package cli

import (
	"picket/internal/agent"
	"picket/internal/base/home"
	"picket/internal/guard"
	"picket/internal/policy"
)

// withSandbox lets an agent's adapter prepare a launch for Picket's sandbox.
func withSandbox(adapter agent.Launchable, where policy.Where, args []string) ([]string, error) {
	confiner, ok := adapter.(agent.LaunchConfiner)
	if !ok {
		return args, nil
	}
	confines := func() bool {
		return policy.Load(where).Sandbox.Mode != policy.SandboxOff && sandboxLimits(where, false).HasBackend
	}
	staged := func(path string) (string, error) { return guard.Staged(path, home.Environment()) }
	return confiner.ConfineLaunch(where, args, agent.Machine{Confines: confines, Staged: staged})
}
