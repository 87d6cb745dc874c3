package hook

import "picket/internal/base/home"

// Invoker is how an agent starts a command through Picket.
type Invoker interface {
	// ShellTool is the agent's name for the tool that runs a command.
	ShellTool() string
	// Invocation reads what the agent has started. It may take variables out of the environment.
	Invocation(started Started) Invocation
}

// Started is a process that an agent has started through Picket.
type Started struct {
	Args  []string // never empty
	Env   map[string]string
	Agent int // its process id
	Dirs  home.Dirs
}

// Invocation is what differs between the agents' ways to start a command.
type Invocation struct {
	Session  string
	Command  string   // as the hook was told it
	Plain    []string // runs it as the agent would
	Confined []string // runs it in the sandbox
	// ReadsInput says that the agent can type into the command.
	ReadsInput bool
	// NeedsMaskedOutput, if set, reports whether a call would fail if a hook had to take secrets out of its result.
	NeedsMaskedOutput func(callID string) bool
	// AwaitReading, if set, returns once the agent has read all that a confined command wrote to its terminal.
	AwaitReading func()
	// HookBringsOutput says that the hook after a call has what a command wrote to its terminal explained.
	HookBringsOutput bool
	// AfterFailure, if set, is the program that takes the prefix's place once the confined command has failed.
	AfterFailure func(status int, binary string) []string
}
