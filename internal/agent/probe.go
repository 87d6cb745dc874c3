package agent

import (
	"time"

	"picket/internal/base/hint"
	"picket/internal/policy"
)

// What marks a probe in the journal.
const (
	ProbeTool    = "picket_probe"
	ProbeSession = "doctor-" // starts the id of a session that tries a hook
)

// ProbeTimeout bounds one run of an agent, or of its hook.
const ProbeTimeout = time.Minute

// Trial is what `picket doctor` gives to [Adapter.Probe].
type Trial struct {
	Where  policy.Where
	Policy *policy.Policy
	// BlockRecorded fails unless the journal holds a blocked call of [ProbeTool] in the session.
	BlockRecorded func(session string) error
}

// Status is how a check came out.
type Status string

// A warning is something that works, or is left out, in a way worth knowing.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
)

// Check is one thing that was tried.
type Check struct {
	Name   string   `json:"name"`
	Status Status   `json:"status"`
	Detail string   `json:"detail"`
	More   []string `json:"more,omitempty"`
	Hint   string   `json:"hint,omitempty"`

	// Unconfined says that what was found keeps the agent's commands out of the sandbox.
	Unconfined bool `json:"-"`
}

// Failed makes a check of an error and its repair.
func Failed(name string, err error) Check {
	return Check{Name: name, Status: Fail, Detail: err.Error(), Hint: hint.Of(err)}
}
