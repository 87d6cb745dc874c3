// Package runner has the kernel hold a command to a profile, with bubblewrap
// or else with Landlock. Start with [Run] for one command, [Keep] for the
// commands of a session, and [Probe] for what this machine can do.
//
// A command runs confined or not at all. Its view of the files is planned
// afresh each time, and no process that it starts outlives Run or Keep.
package runner

import (
	"picket/internal/base/hint"
	"picket/internal/confine/profile"
)

// Command is one program to run under a profile.
type Command struct {
	Argv    []string          `json:"argv"`
	Dir     string            `json:"cwd"`
	Env     map[string]string `json:"env"`
	Profile profile.Profile   `json:"profile"`
}

func unavailable(support profile.Support) error {
	return hint.Errorf("there is no sandbox here, so nothing ran: %s", support.Reason).With("on Linux, install bubblewrap and allow user namespaces")
}
