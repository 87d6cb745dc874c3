// Package state says what a session consists of between two events: each
// [Table] below is one part of it. The keys and the JSON are a stored format,
// which every later release must be able to read.
package state

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/core/forge"
	"picket/internal/core/label"
	"picket/internal/policy"
	"picket/internal/store"
)

const (
	// sessionLife is how long an unused session's approvals and inheritance are kept.
	// Losing them can only tighten: a subagent without its inheritance is refused.
	sessionLife = 90 * 24 * time.Hour
	// dialogLife is how long an agent's own dialog may stay open.
	dialogLife = 30 * 24 * time.Hour
	// HeldLife is how long a held call waits for an answer, and an answer for the call.
	HeldLife = 30 * time.Minute
)

// By session id.
var (
	// Labels never expire: a session that came back clean would have been loosened.
	Labels       = Table[Label]{prefix: "label/"}
	Inheritances = Table[Inheritance]{prefix: "legacy/", life: sessionLife}
	Approvals    = Table[[]Approval]{prefix: "approvals/", life: sessionLife}
	// TypedURLs holds keyed digests of the URLs in the person's prompts.
	TypedURLs = Table[[]string]{prefix: "typed/", life: sessionLife}
)

// By a digest of the session and the call.
var (
	AskedCalls  = Table[Asked]{prefix: "asked/", life: dialogLife}
	HeldCalls   = Table[Held]{prefix: "held/", life: HeldLife}
	HeldAnswers = Table[HeldAnswer]{prefix: "answer/", life: HeldLife}
)

// Shared by sessions.
var (
	// HeldOrder lists the ids of the held calls, the latest first, under the empty id.
	HeldOrder = Table[[]string]{prefix: "held"}
	// Placeholders marks a placeholder as issued. The value is the last session
	// that found it outside the model's own writing, if any did.
	Placeholders = Table[string]{prefix: "placeholder/"}
	// Floods marks many placeholders as issued at once. Under a detector and a hash's
	// first digit, it has a sorted list of hashes, each of four bytes.
	Floods = Table[[]byte]{prefix: "placeholders/"}
	// PolicyFiles goes by the file's path.
	PolicyFiles = Table[PolicyFile]{prefix: "policy/"}
	// AddedRemotes lists the remotes that agents gave a repository unasked, under the folder of its config.
	AddedRemotes = Table[[]forge.Remote]{prefix: "remotes/"}
	// NamedVariables lists the withheld variables that the person has heard of, under the empty id.
	NamedVariables = Table[[]string]{prefix: "named-variables"}
	// HeardSettings has a digest of the agent's settings that the person was last warned of, under their project.
	HeardSettings = Table[string]{prefix: "heard-settings/"}
	// Clocks has one value, under the empty id.
	Clocks = Table[Clock]{prefix: "clock"}
	// AppaFamilies and AppaPolicies are encrypted, and belong to the gate for appa.toml.
	AppaFamilies = Table[[]byte]{prefix: "appa/"}
	AppaPolicies = Table[[]byte]{prefix: "appa-policy/"}
)

// Label is what one session has read, by the rules of picket.toml.
type Label struct {
	Label   label.Label `json:"label,omitzero"`
	Lowered []Lowering  `json:"lowered,omitempty"`
	// Handed is the label as it stood when the session could last have spoken
	// to its subagents.
	Handed label.Label `json:"handed,omitzero"`
	// Root is set for a subagent: it is the first session of its family.
	Root string `json:"root,omitempty"`
}

// Lowering says which call made a label stricter.
type Lowering struct {
	Call string `json:"call"`
	To   string `json:"to"`
}

// Inheritance is what a subagent takes from its parent. It is stored, since a
// background subagent can outlive both its parent and the daemon.
type Inheritance struct {
	Forked  bool   `json:"forked,omitzero"` // it began as a copy of another session
	PiAgent string `json:"piAgent"`
	Cwd     string `json:"cwd"`
	Project string `json:"project"`
	Packs   []Pack `json:"packs,omitempty"`

	Ancestors []string `json:"ancestors,omitempty"` // the root first
	// Gates holds what each further gate passes on, under the gate's name.
	Gates map[string]jsontext.Value `json:",embed"` //nolint:staticcheck // it knows this option by its former name
}

// Pack is a pack that an agent has registered.
type Pack struct {
	policy.Pack `json:",inline"`
	Owner       string `json:"owner"` // the session whose agent holds its functions
}

// Approval lets further calls run without asking.
type Approval struct {
	Scope   string    `json:"scope"`
	Covers  string    `json:"covers"` // the scope in words
	Granted time.Time `json:"granted"`
	Expires time.Time `json:"expires,omitzero"` // zero for the rest of the session
}

// Asked is what remains to be recorded if the person says yes in the agent's own dialog.
type Asked struct {
	Ran   store.Entry `json:"ran"`
	Label label.Label `json:"label,omitzero"`
	Cause store.Entry `json:"cause"`
	// Approvals are those of new hosts, which hold for the session.
	Approvals []Approval `json:"approvals,omitempty"`
	Window    *Window    `json:"window,omitzero"`
	Held      string     `json:"held,omitempty"` // the id under which it also waits for `picket approve`
}

// Window is an approval that starts once the person's yes is known.
type Window struct {
	Approval Approval `json:"approval"`
	Length   int64    `json:"length"` // in nanoseconds
}

// From opens the window.
func (w Window) From(now time.Time) Approval {
	approval := w.Approval
	approval.Granted = now
	approval.Expires = now.Add(time.Duration(w.Length))
	return approval
}

// Held is a call that asked in an agent which cannot, and waits for a person.
type Held struct {
	ID      string      `json:"id"`
	Agent   string      `json:"agent"`
	Session string      `json:"session"`
	Project string      `json:"project"`
	Asked   store.Entry `json:"asked"`  // what the journal has of it
	Text    string      `json:"text"`   // the whole call and the rules, safe for a terminal
	Covers  string      `json:"covers"` // what an approval for the session would cover; empty if none is offered
	Expires time.Time   `json:"expires"`
	// Always shows the lines that an approval for good would write; empty if none is offered.
	Always string `json:"always,omitempty"`
}

// HeldAnswer is a person's choice for a held call, until the call is made again.
type HeldAnswer struct {
	Choice  string    `json:"choice"`
	Expires time.Time `json:"expires"`
}

// PolicyFile is what the store knows of a policy file. It is written with the
// journal's entry, so a change is recorded once, whoever meets it and whenever.
type PolicyFile struct {
	Version    string            `json:"version"`
	Basis      string            `json:"basis,omitempty"` // the versions of the files below it
	Changes    int               `json:"changes"`
	Safeguards policy.Safeguards `json:"safeguards"`
	Compared   bool              `json:"compared,omitzero"` // Safeguards are those of some version
	Trusted    bool              `json:"trusted,omitzero"`
	Losses     []Loss            `json:"losses,omitempty"`
	Intended   string            `json:"intended,omitempty"` // the version that a person has asked for
	Told       int               `json:"told,omitzero"`      // the last change of which a person was told
}

// Loss is a change that took protection away.
type Loss struct {
	Change int    `json:"change"`
	Text   string `json:"text"`
}

// Clock guards against a system clock that jumps ahead.
type Clock struct {
	Believed time.Time `json:"believed"`
	Leap     time.Time `json:"leap,omitzero"` // when a time too far past Believed was first seen
}

// CoversNothing starts what an [Approval] covers if it records a no.
const CoversNothing = "nothing: "
