package plan

import (
	"strings"
)

// Failure is how the sandbox likely made a command fail, for the journal. It is read from the command's output.
type Failure struct {
	Profile string   `json:"profile"`
	What    string   `json:"what"`
	Path    string   `json:"path,omitempty"`  // the one that is hidden, which the model is not told
	Allow   []string `json:"allow,omitempty"` // the kind and the value for `picket allow`, if that lifts it
	// NewFile is a file that the command could write if it were made and allowed.
	NewFile string `json:"newFile,omitempty"`
	Unseen  bool   `json:"unseen,omitzero"` // the output went to a terminal, so What only lists the limits
}

// Failure returns nil if the sandbox seems blameless.
func (p *Plan) Failure(exitCode int, tail []byte) *Failure {
	failed := exitCode != 0
	found := p.findCause(strings.TrimSpace(string(tail)), failed)
	if failed && found.allow == nil && p.Command.Profile.DotenvRefused {
		found = cause{
			what:  "the project's dotenv files were hidden from it, since the session has read outside text",
			allow: []string{"dotenv", "read"},
		}
	}
	if found.what == "" {
		return nil
	}
	return &Failure{Profile: p.Name, What: found.what, Path: found.hidden, Allow: found.allow, NewFile: found.newFile}
}

// UnseenFailure is for a failed command whose output was not seen.
func (p *Plan) UnseenFailure() *Failure {
	return &Failure{Profile: p.Name, What: p.listLimits(), Unseen: true}
}
