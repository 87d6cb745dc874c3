package daemon

import (
	"cmp"
	"crypto/rand"
	"reflect"

	"picket/internal/confine/hosts"
	"picket/internal/confine/place"
	"picket/internal/core/call"
	"picket/internal/guard"
)

// CallParams are those of the operation call.
type CallParams struct {
	guard.Request `json:",inline"`
	CanAsk        bool `json:"canAsk,omitzero"` // a person can be shown a dialog
	// Holds is the id of a profile that the client has kept.
	Holds string `json:"holds,omitempty"`
}

func (c *connection) call(params CallParams) (guard.Decision, error) {
	if params.CanAsk {
		params.Asking = guard.AskInDialog
	}
	decision, err := c.session.Decide(params.Request)
	if decision.Confinement != nil {
		decision.Confinement = c.abridge(*decision.Confinement, params.Holds)
	}
	return decision, err
}

// abridge leaves out a profile that the client holds. It is far longer than the rest of a decision, and rarely changes.
func (c *connection) abridge(confinement place.Confinement, holds string) *place.Confinement {
	if !reflect.DeepEqual(confinement.Profile, c.lastSent.Profile) {
		c.lastSent = place.Confinement{Profile: confinement.Profile, ID: rand.Text()}
	}
	confinement.ID = c.lastSent.ID
	if holds == confinement.ID {
		confinement.Profile = nil
	}
	return &confinement
}

// returned is done for a result whose text is wanted, be it empty.
func (c *connection) returned(result guard.Result) (guard.Shown, error) {
	result.Text = cmp.Or(result.Text, new(""))
	return c.session.Done(result)
}

// PlaceParams are those of the operation place.
type PlaceParams struct {
	place.Direct `json:",inline"`
	Command      string `json:"command,omitempty"` // for the journal
}

// Placed answers place. With neither field, the command runs as usual.
type Placed struct {
	Confinement *place.Confinement `json:"confinement,omitzero"`
	Refusal     string             `json:"refusal,omitempty"`
}

func (c *connection) place(params PlaceParams) (Placed, error) { return Place(c.session, params) }

// Place performs the operation place in a session.
func Place(session *guard.Session, params PlaceParams) (Placed, error) {
	use := call.Use{Tool: call.Tool{Name: "bash"}, Input: map[string]any{"command": params.Command}}
	decision, err := session.Decide(guard.Request{Use: use, Direct: &params.Direct})
	if err != nil {
		return Placed{}, err
	}
	if decision.Outcome != guard.Run {
		return Placed{Refusal: decision.Reason}, nil
	}
	return Placed{Confinement: decision.Confinement}, nil
}

// HandOffParams are those of the operation handoff.
type HandOffParams struct {
	Call     string         `json:"call,omitempty"` // the id of its command's call
	HandOff  *place.HandOff `json:"handoff"`
	Approved []string       `json:"approved,omitempty"`
	CanAsk   bool           `json:"canAsk,omitzero"`
	Answer   *guard.Answer  `json:"answer,omitempty"`
}

func (c *connection) handOff(params HandOffParams) (guard.Decision, error) {
	request, err := guard.HandOffRequest(params.Call, params.HandOff, params.Approved)
	if err != nil {
		return guard.Decision{}, err
	}
	request.Answer = params.Answer
	return c.call(CallParams{Request: request, CanAsk: params.CanAsk})
}

// ConnectParams are those of the operation connect.
type ConnectParams struct {
	Call       string           `json:"call,omitempty"` // the id of its command's call
	Command    string           `json:"command,omitempty"`
	Connection hosts.Connection `json:"connection"`
	Approved   []string         `json:"approved,omitempty"`
	Asked      int              `json:"asked,omitzero"` // dialogs about the command's connections so far
	CanAsk     bool             `json:"canAsk,omitzero"`
	Answer     *guard.Answer    `json:"answer,omitempty"`
}

func (c *connection) connect(params ConnectParams) (guard.Decision, error) {
	wanted := guard.Connection{Connection: params.Connection, Command: params.Command, Asked: params.Asked}
	request, err := guard.ConnectionRequest(params.Call, wanted, params.Approved)
	if err != nil {
		return guard.Decision{}, err
	}
	request.Answer = params.Answer
	return c.call(CallParams{Request: request, CanAsk: params.CanAsk})
}

type typedParams struct {
	Prompt string `json:"prompt"`
}

func (c *connection) typed(params typedParams) (done, error) {
	return done{}, c.session.Typed(params.Prompt)
}
