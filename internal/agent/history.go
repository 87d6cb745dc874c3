package agent

import (
	"picket/internal/agent/transcript"
	"picket/internal/core/call"
	"picket/internal/policy"
)

// Historian is an agent whose past sessions Picket can read.
type Historian interface {
	Adapter
	// SessionFolders returns those that exist.
	SessionFolders(where policy.Where) []string
	// SessionStart reports whether an entry is the first of one of its sessions, and in which folder.
	SessionStart(entry transcript.Entry) (cwd string, ok bool)
	// PastCalls returns an entry's calls. The stamp is the same for the entry's copy
	// in a forked session, and is empty if there is no telling.
	PastCalls(entry transcript.Entry) (calls []call.Use, stamp string)
}
