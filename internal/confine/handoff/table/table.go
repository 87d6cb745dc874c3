// Package table lists the programs that are handed off.
package table

import (
	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/git"
)

// Programs returns them all. Each package of programs adds its own here.
func Programs() []handoff.Program {
	return append(git.Programs(),
		handoff.Program{Name: "gh", Direct: []string{"--version"}, Harmless: []string{"GH_REPO"}, Uncover: ghLogin})
}

func ghLogin(c *handoff.Call) handoff.Uncovered {
	return handoff.Uncovered{Read: []string{c.Command.Profile.Home + "/.config/gh"}, Variables: []string{"GH_TOKEN"}}
}
