// Package agent says what Picket needs to know of a coding agent. Start with
// [Adapter]. Each agent has a folder below this one, and a line in package all.
package agent

import (
	"os"
	"os/exec"
	"slices"

	"picket/internal/agent/setup"
	"picket/internal/core/call"
	"picket/internal/guard"
	"picket/internal/policy"
)

// Adapter is one agent. It may also be [Hooked], [Launchable], and a [Historian].
type Adapter interface {
	Info() Info
	Abilities() Abilities
	Files() Files
	// Codec reads the calls of a version of the agent. The version is empty if it is unknown.
	Codec(version string) call.Codec

	// Folder holds the user's settings.
	Folder(where policy.Where) string
	// EntryFile is the file through which the agent reaches Picket, everywhere or in this project.
	EntryFile(where policy.Where, project bool) string
	// Connect plans to write that file.
	Connect(plan *setup.Plan, where policy.Where, project bool) error
	// Disconnect plans to undo that. It leaves any other agent's file alone.
	Disconnect(plan *setup.Plan, path string) error

	// Probe tries whether the agent is guarded here. The check that says so is named by the agent's id.
	Probe(trial Trial) []Check
	// Gaps lists what is not covered while it is, besides what follows from [Abilities].
	Gaps() []string
}

// Info names an agent.
type Info struct {
	ID      string // in commands and in the journal: lower-case letters, digits and dashes
	Name    string // for a person
	Program string
	// Launcher is the command that guards a single launch, if there is one.
	Launcher string
	// ModelVariables are set in the commands that the model runs, and not in a person's.
	ModelVariables []string
}

// Files is what the built-in rules and the sandbox protect of an agent, whichever agent runs.
type Files = policy.AgentFiles

// Abilities is what an agent lets Picket do.
type Abilities struct {
	Asking          guard.Asking // at best; a mode of the agent may allow less
	RewritesInput   bool         // a call can run with other arguments than the model's
	ReplacesResults Extent
	ShowsEveryCall  bool // no tool runs, or takes input, unseen
	ReportsForks    bool // so a fork inherits its parent's label
	Confines        bool // its commands can run in Picket's sandbox
	SignsRequests   bool // its model requests can carry receipts
}

// Extent is how far an ability goes.
type Extent int

// The extents.
const (
	None Extent = iota
	Some
	All
)

// ForGuard describes an agent of an unknown version to the guard.
func ForGuard(adapter Adapter) guard.Adapter {
	replaces := adapter.Abilities().ReplacesResults
	return guard.Adapter{Codec: adapter.Codec(""), ReplacesSome: replaces == Some, ReplacesAll: replaces == All}
}

// Hooked is an agent that runs `picket hook ID` for each event.
type Hooked interface {
	Adapter
	// Answer decides an event, and returns what the hook prints as JSON. Nil is no
	// objection. An error must go to Refuse.
	Answer(g *guard.Guard, request HookRequest) (reply any, err error)
	// Refuse stops an event that could not be decided, in the form that the agent
	// obeys. With nil, the form is exit status 2 and the cause on standard error.
	Refuse(event string, cause error) (reply any)
}

// Launchable is an agent that `picket PROGRAM` guards for one launch, in a way that a project's settings cannot undo.
type Launchable interface {
	Adapter
	// Launch returns the arguments to start the agent with, given the person's. It may set variables of this process.
	Launch(where policy.Where, args []string) ([]string, error)
}

// Options returns the arguments before any "--".
func Options(args []string) []string {
	if end := slices.Index(args, "--"); end >= 0 {
		return args[:end]
	}
	return args
}

// HookRequest is one run of the hook.
type HookRequest struct {
	Agent  string   `json:"agent"`
	Binary string   `json:"binary"` // the picket that the agent ran
	Event  string   `json:"event"`  // standard input
	Env    []string `json:"env"`
	Parent int      `json:"parent,omitzero"` // the id of the process that ran the hook
	// StatusLine asks for the session's state, as a string, in place of a decision.
	StatusLine bool `json:"statusLine,omitzero"`
}

// Installed also counts an agent that only an editor starts, by its folder.
func Installed(adapter Adapter, where policy.Where) bool {
	_, notOnPath := exec.LookPath(adapter.Info().Program)
	_, noFolder := os.Stat(adapter.Folder(where))
	return notOnPath == nil || noFolder == nil
}
