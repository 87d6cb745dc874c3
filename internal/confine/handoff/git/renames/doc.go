// Package renames lets a program replace a file that is mounted read-only. Start with [Run].
//
// Git changes its config by renaming a new file over it, which a mount point does not allow.
// The kernel reports each rename here first, so that the new text can be handed off instead.
// None of this protects anything: the mount does. All but the [Relay] runs inside the sandbox.
package renames

import "picket/internal/confine/handoff/shim"

// Handler sees a rename, in absolute paths, before it happens. If it takes the rename over,
// the program is told that it succeeded, or on an error that it was not permitted.
type Handler func(from, to string) (tookOver bool, err error)

// Program is what [Run] starts.
type Program struct {
	Path      string
	Argv, Env []string
	// Lingerer is the path of a program that calls [Linger].
	Lingerer string
	// Started is set if it runs already.
	Started *shim.Child
}
