package guard

import (
	"picket/internal/confine/hosts"
	"picket/internal/confine/place"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/guard/admit"
)

// Request is a call that an agent proposes.
type Request struct {
	call.Use `json:",inline"`
	Parent   string `json:"parentTool,omitempty"` // the tool that the call is nested under
	Asking   Asking `json:"-"`
	CanWait  bool   `json:"canWait,omitzero"` // the agent understands [Wait]
	// Cwd and Env are where the call is made. Without them, it is where the session was opened.
	Cwd string            `json:"-"`
	Env map[string]string `json:"-"`
	// Notes, if set, finds the folders in which the agent keeps its plans and this project's memory.
	Notes func() []string `json:"-"`

	// Answer comes with the call's second sending. The call is judged afresh, so
	// a restart between question and answer loses nothing.
	Answer *Answer `json:"answer,omitempty"`

	// Direct is set for a command that no model wrote. Only the sandbox is heard.
	Direct *place.Direct `json:"-"`

	// These are set by [HandOffRequest] and [ConnectionRequest].
	HandOff    *place.HandOff `json:"-"`
	Connection *Connection    `json:"-"`
	Approved   []string       `json:"-"`
	// ForPerson says that a person reads the refusal, and no model.
	ForPerson bool `json:"-"`
}

// Made is the request as the origin of some [admit.Content].
func (r Request) Made() *admit.Call { return &admit.Call{Use: r.Use, Cwd: r.Cwd, Env: r.Env} }

// AsTyped is the request for a command that the person has typed.
func (r Request) AsTyped() Request {
	r.Direct = &place.Direct{Typed: true}
	return r
}

// Asking is how an agent can put a question to a person.
type Asking int

// The ways of asking.
const (
	// CannotAsk blocks every call that asks.
	CannotAsk Asking = iota
	// AskInDialog shows a [Question], and sends the call again with the [Answer].
	AskInDialog
	// AskDelegated leaves it to the agent's own dialog, which reports no answer.
	// If the call reaches [Session.Done], the person said yes.
	AskDelegated
	// AskHeld blocks the call and holds it. After [HeldCalls.Answer], the same call runs.
	AskHeld
)

// Outcome is what the agent must do with a call.
type Outcome string

// The outcomes. An agent treats any other as [Block].
const (
	Run   Outcome = "run"
	Ask   Outcome = "ask" // put the question to a person
	Block Outcome = "block"
	Wait  Outcome = "wait" // the checkpoint is not ready: send the call again
)

// Decision answers a [Request].
type Decision struct {
	Outcome  Outcome      `json:"outcome"`
	Verdict  rule.Verdict `json:"verdict"`
	Reason   string       `json:"reason,omitempty"` // for the model, when blocked
	Question *Question    `json:"question,omitempty"`
	// Sandbox says where a command runs, if not as usual: a profile's name, outside or unavailable.
	Sandbox string `json:"sandbox,omitempty"`

	// What the agent must see to if the call runs.
	Input       any                `json:"input,omitzero"`       // to run with, if placeholders were put back
	Freeze      bool               `json:"freeze,omitzero"`      // the arguments must not change from here on
	Watch       bool               `json:"watch,omitzero"`       // [Session.Done] must have the result's text
	Confinement *place.Confinement `json:"confinement,omitzero"` // the only way in which the command may run
	Approved    []string           `json:"approved,omitempty"`   // to be sent with its hand-offs and connections
	Reach       hosts.Reach        `json:"reach,omitempty"`      // how much of its host a connection may use

	Ruling  rule.Ruling     `json:"-"`
	Actions []action.Action `json:"-"`
}
