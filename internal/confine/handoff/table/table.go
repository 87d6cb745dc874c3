// Package table lists the programs that are handed off.
package table

import (
	"slices"

	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/git"
	"picket/internal/confine/handoff/programs"
)

// Programs returns them all. Each package of programs adds its own here.
func Programs() []handoff.Program {
	return slices.Concat(git.Programs(), programs.All())
}
