package store

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Entry is one line of the journal. It holds no secret.
type Entry struct {
	Seq     int64     `json:"seq,omitzero"` // set when read
	Time    time.Time `json:"time"`
	Kind    string    `json:"kind"`
	Agent   string    `json:"agent,omitempty"`
	Session string    `json:"session,omitempty"`
	Project string    `json:"project,omitempty"`

	Call     string         `json:"call,omitempty"` // the agent's id for the call
	Tool     string         `json:"tool,omitempty"`
	Digest   string         `json:"digest,omitempty"` // of the arguments, keyed
	Verdict  string         `json:"verdict,omitempty"`
	Outcome  string         `json:"outcome,omitempty"`
	By       string         `json:"by,omitempty"`      // what settled an ask
	Sandbox  string         `json:"sandbox,omitempty"` // where a command runs, if not as usual
	Rules    []RuleRef      `json:"rules,omitempty"`
	Args     jsontext.Value `json:"args,omitzero"` // admitted, and clipped if long
	Findings []Finding      `json:"findings,omitempty"`
	Summary  string         `json:"summary,omitempty"` // one line for a person
	Detail   jsontext.Value `json:"detail,omitzero"`   // what else the kind has to say

	MoreFindings int      `json:"moreFindings,omitzero"` // how many there are beside those listed
	Source       string   `json:"source,omitempty"`      // the file, command or address whose content held the findings
	Hosts        []string `json:"hosts,omitempty"`       // those that a call names, or that a connection goes to

	Label     string `json:"label,omitempty"`     // Picket's own, once this entry has lowered it
	Exception string `json:"exception,omitempty"` // the lines of policy that would have spared this ask

	Causes []Cause `json:"causes,omitempty"` // why a call was stopped or asked about
	Held   bool    `json:"held,omitzero"`    // no dialog opened: the call was stopped, and waits for `picket approve`
}

// Finding is never the value.
type Finding struct {
	Detector    string `json:"detector"`
	Placeholder string `json:"placeholder,omitempty"`
}

// RuleRef names a rule behind a decision.
type RuleRef struct {
	ID    string `json:"id"`
	Place string `json:"place,omitempty"`
}
