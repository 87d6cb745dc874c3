package runner

import (
	"syscall"

	"picket/internal/confine/backend"
	"picket/internal/confine/linux"
)

// ownProgram stays this very program, even if its file is replaced.
const ownProgram = "/proc/self/exe"

func backends() []backend.Backend { return linux.Backends() }
func adoptOrphans() error         { return linux.AdoptOrphans() }
func endDescendants()             { linux.EndDescendants() }

// Raise sends this process a signal, which arrives before Raise returns.
func Raise(signal syscall.Signal) error { return linux.Raise(signal) }
