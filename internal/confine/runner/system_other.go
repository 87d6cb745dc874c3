//go:build !linux

package runner

import (
	"errors"
	"syscall"

	"picket/internal/confine/backend"
)

// With no back end, every command is refused before the rest of these is used.
func backends() []backend.Backend { return nil }

const ownProgram = ""

func adoptOrphans() error { return errors.ErrUnsupported }
func endDescendants()     {}

// Raise is of no use without a command.
func Raise(syscall.Signal) error { return errors.ErrUnsupported }
