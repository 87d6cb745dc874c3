// Package handoff runs single programs on behalf of confined commands. Start
// with [Program], which says how one is handed off, and [Call], one request for it.
//
// The supervisor is outside the sandbox, and runs a [Server]. It admits each
// command: it keeps the command's real environment and profile, and gives it a
// ticket and a folder of shims, first on PATH. A shim sends its name, arguments,
// folder and streams. Confined code can send the same with anything in it, so
// nothing else is believed, and those are judged.
//
// Package table lists the programs, and package shim is the confined side.
package handoff

import (
	"context"
	"os"
	"syscall"

	"picket/internal/confine/handoff/shim"
	"picket/internal/confine/plan"
	"picket/internal/core/forge"
)

// Program says how one program is handed off. It needs a Name and a Serve.
type Program struct {
	// Name is the name of its shim, and of its requests.
	Name string
	// Needs names the program that must be installed for this one to be offered, if that is not Name.
	Needs string
	// NoShim leaves it off PATH. Its requests come from another program's Inside, through [Request].
	NoShim bool

	// Direct lists first arguments, such as --version, with which the shim runs the real program at once, confined.
	Direct []string
	// Harmless names the variables that a command may set for it, with * as a wildcard. The judge sees them.
	Harmless []string

	// Foresee, if set, returns the concerns that Serve will have about some arguments, so that
	// they can be asked about before the command runs.
	Foresee func(args []string) []Concern
	// Starts, if set, returns the other programs, with their arguments, that it is likely to hand off.
	Starts func(args []string) [][]string
	// Serve answers a request in the supervisor. It must call [Call.Judge] before it does
	// anything that the command could not. An error is a refusal, and the command is told its cause and hint.
	Serve func(*Call) (Reply, error)
	// Inside takes the place of the shim's own request. It runs confined, so nothing may rest on it. It costs
	// the whole start of the picket binary, which a Serve that replies Inside does not.
	Inside func(*shim.Shim) (Reply, error)
	// AsksFirst lists first arguments with which the shim makes its own request all the same, before that start.
	// Inside then runs only if Serve replies Inside. If the reply has variables, the real program starts meanwhile.
	AsksFirst []string

	// Before is called as each command is admitted, and returns the copies that it is to see. It must be quick.
	Before func(*Call) []plan.FolderCopy
	// After is called when the command has ended. An error makes the command fail.
	After func(*Call) error
}

// Reply ends a hand-off.
type Reply = shim.Reply

// Uncovered is what a second sandbox shows beyond the command's own. Paths are absolute. One that does not
// exist is passed over, as is one that is reached through a link which a confined command could have made.
type Uncovered struct {
	Read      []string // files, folders and sockets
	Write     []string // such as a cache of tokens
	Variables []string // names, with * as a wildcard
}

// Question is what the guard is asked about a hand-off.
type Question struct {
	// Argv is judged by the rules and the flow as if the model had run it, with no expansion.
	Argv []string `json:"argv"`
	// Subject names what is asked about, where Argv only stands for it and is not to be shown.
	Subject string `json:"subject,omitempty"`
	// Leaves says that something is to be done outside the command's sandbox. That asks once for the
	// program Argv[0], unless `[sandbox] outside` names it. Without it, only Argv and Concerns are judged.
	Leaves bool `json:"leaves,omitzero"`
	// Network says that it uses the network from outside, which asks if the command's is closed.
	Network  bool      `json:"network,omitzero"`
	Concerns []Concern `json:"concerns,omitempty"`

	// Further says that Argv has been allowed, and that only the fields below are new.
	Further bool `json:"further,omitzero"`
	// Hosts are those that are to be reached from outside, each as a connect action.
	Hosts   []string `json:"hosts,omitempty"`
	Uploads bool     `json:"uploads,omitzero"` // to those hosts
	// Writes takes the place of what Argv shows git or gh to write. Remotes are the project's own among their places.
	Writes  []forge.Write      `json:"writes,omitempty"`
	Remotes []forge.Repository `json:"remotes,omitempty"`
	// Texts are to be sent, and are scanned first. They are not recorded.
	Texts []forge.Text `json:"texts,omitempty"`
	// NewRemotes are those that a yes puts into git's config.
	NewRemotes []forge.Repository `json:"newRemotes,omitempty"`

	// The rest is filled in by [Call.Judge].
	Dir     string            `json:"cwd"`
	Env     map[string]string `json:"env,omitempty"`   // the harmless variables that the command set
	Profile string            `json:"profile"`         // the command's
	Closed  bool              `json:"closed,omitzero"` // its network
}

// Concern is a reason to ask that no approval of the program covers.
type Concern struct {
	// Reason is a sentence for the person. An approval for the session covers later concerns with the very same one.
	Reason string `json:"reason"`
	// Once offers no approval for the session.
	Once bool `json:"once,omitzero"`
}

// Judge has the guard decide and record a hand-off, and asks the person if need be. Nil allows it.
// The context ends if the shim does.
type Judge func(context.Context, Question) error

// Sandbox starts confined programs for the supervisor, each with a PID namespace of its own where it can.
type Sandbox interface {
	// Partial says that the back end cannot keep anything in a writable project from a command.
	Partial() bool
	// Plan lays a command's profile over the files as they stand.
	Plan(*plan.Command) (*plan.Plan, error)
	// Start starts a command with files at their numbers.
	// It plans first, and goes on only once allowed has returned nil.
	Start(command *plan.Command, files []*os.File, allowed func() error) (Process, error)
	// Prepare makes the next start quicker. It is called when nobody waits.
	Prepare()
}

// Process is a started program.
type Process interface {
	// Signal goes to the program and what it has started.
	Signal(syscall.Signal)
	// Wait returns its exit status as a shell would, and a sentence for each path that was set aside.
	Wait() (status int, notes []string, err error)
}

// Signalled is what a shell adds to the number of the signal that ended a command.
const Signalled = 128

// ExitCode returns a status as a shell would.
func ExitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return Signalled + int(status.Signal())
	}
	return status.ExitStatus()
}
