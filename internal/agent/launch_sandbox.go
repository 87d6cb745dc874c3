package agent

import "picket/internal/policy"

// LaunchConfiner is a [Launchable] agent that needs more than its hooks to put a launch's commands in the sandbox.
type LaunchConfiner interface {
	// ConfineLaunch comes before [Launchable.Launch], and may do what that may.
	ConfineLaunch(where policy.Where, args []string, machine Machine) ([]string, error)
}

// Machine answers what an adapter cannot find out itself.
type Machine struct {
	// Confines reports whether Picket's sandbox is on, and works here.
	Confines func() bool
	// Staged returns the version of a file that git tracks, which is empty if it tracks none.
	Staged func(path string) (string, error)
}
