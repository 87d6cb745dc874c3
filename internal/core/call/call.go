// Package call is the form in which every agent's tool calls are judged. Start
// with [Call]. An agent's [Codec] makes one from what that agent sent, so no
// gate needs to know an agent's argument names or how it reads a path.
package call

// Use is a tool call in the agent's own words.
type Use struct {
	ID    string `json:"call,omitempty"` // the agent's id for the call
	Tool  Tool   `json:"tool"`
	Input any    `json:"input"` // decoded JSON
}

// Call is a [Use] that has been decoded.
type Call struct {
	// Tool and Args are in the vocabulary of policies, which is Pi's. Rules match
	// them, and people read them in dialogs and in the journal.
	Tool Tool
	Args any
	// Op is what the call does. It is never nil.
	Op Op
	// Service is the address of the agent's own service, if that is where the tool keeps things.
	Service string
}

// Origin is where a call is made.
type Origin struct {
	Cwd, Home string            // absolute paths
	Vars      map[string]string // the agent's environment
	// Exists reports whether there is a file at an absolute path.
	Exists func(path string) bool
}

// Codec translates between one agent's calls and typed ones.
type Codec interface {
	// Decode cannot fail: a call that makes no sense is an [Other] that says why.
	// It does not change use.
	Decode(use Use, origin Origin) Call
	// Encode returns the arguments of use with the texts of op in them. The op is
	// the [Write], [Edit] or [Patch] that Decode gave, with other texts.
	Encode(use Use, op Op) any
}
