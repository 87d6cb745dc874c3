package agent

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"picket/internal/agent/transcript"
	"picket/internal/core/call"
	"picket/internal/policy"
)

// Historian is an agent whose past sessions Picket can read.
type Historian interface {
	Adapter
	// SessionFolders returns those that exist.
	SessionFolders(where policy.Where) []string
	// Wrote reports whether an entry is in the agent's format, and the session's folder if the entry names it.
	Wrote(entry transcript.Entry) (cwd string, ok bool)
	// PastCalls returns an entry's calls, as the agent's hook or extension would have sent them.
	PastCalls(entry transcript.Entry) []PastCall
}

// PastCall is a call in a session file. If the file tells of it twice, both have the same id.
type PastCall struct {
	call.Use
	Cwd string // empty for the session's folder
	// Stamp is the same for the call's copy in a forked session, and is empty if there is no telling.
	Stamp string
}

// Existing leaves out the folders that are not there. One that cannot be read stays, to be reported.
func Existing(folders ...string) []string {
	return slices.DeleteFunc(folders, func(folder string) bool {
		_, err := os.Stat(folder)
		return errors.Is(err, fs.ErrNotExist)
	})
}
