package appa

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/strictjson"
	"picket/internal/compat/appa/flow"
)

// Adapter is the one dialect of tool names that the runtime serves.
const Adapter = "claude-code"

// event is the body of POST /hook.
type event struct {
	Protocol int    `json:"protocol"`
	Adapter  string `json:"adapter"`
	Event    string `json:"event"`
	RootID   string `json:"root_id,omitempty"`
	ChildID  string `json:"child_id,omitempty"`

	Text         *string        `json:"text,omitzero"`
	Tool         string         `json:"tool,omitempty"`
	Arguments    jsontext.Value `json:"arguments,omitzero"`
	CallID       string         `json:"call_id,omitempty"`
	Cwd          string         `json:"cwd,omitempty"`
	Outcome      *outcome       `json:"outcome,omitzero"`
	SpawnedID    string         `json:"spawned_id,omitempty"`
	SpawnBinding string         `json:"spawn_binding,omitempty"`
	Value        string         `json:"value,omitempty"`
}

type outcome struct {
	Status  flow.Outcome   `json:"status"`
	Body    jsontext.Value `json:"body,omitzero"`
	Message string         `json:"message,omitempty"`
}

// eventFields are those that the protocol knows. Any other is ignored, so that a later client can add some.
const eventFields = "root_id child_id address inventory text settles peer title tool arguments call_id cwd " +
	"prompt_id ruling outcome spawned_id spawn_binding value"

// fieldsOf lists what an event needs, and what else it may hold.
func fieldsOf(name string) (needed, optional string, known bool) {
	switch name {
	case "ping":
		return "", "root_id", true
	case "session_start":
		return "root_id", "address inventory", true
	case "prompt":
		return "root_id text", "child_id settles peer title", true
	case "tool_call":
		return "root_id tool arguments", "child_id call_id cwd prompt_id inventory", true
	case "tool_result":
		return "root_id tool arguments outcome", "child_id call_id", true
	case "spawn_result":
		return "root_id tool arguments outcome", "child_id call_id spawned_id value", true
	case "spawn_resume":
		return "root_id tool arguments spawned_id", "child_id", true
	case "child_start":
		return "root_id child_id", "spawn_binding prompt_id inventory", true
	case "child_end", "child_return":
		return "root_id child_id", "value", true
	case "turn_end":
		return "root_id", "child_id", true
	}
	return "", "", false
}

func parseEvent(body []byte) (event, error) {
	var e event
	var fields map[string]jsontext.Value
	if err := errors.Join(strictjson.Unmarshal(body, &e), strictjson.Unmarshal(body, &fields)); err != nil {
		return e, errors.New("a field is repeated, nested too deeply, or of the wrong type")
	}
	needed, optional, known := fieldsOf(e.Event)
	switch {
	case e.Protocol != 1:
		return e, errors.New("this runtime speaks protocol 1")
	case e.Adapter != Adapter:
		return e, errors.New("this runtime serves the adapter " + Adapter)
	case !known:
		return e, fmt.Errorf("unknown event %.64q", e.Event)
	}
	for name := range strings.FieldsSeq(needed) {
		emptyID := strings.HasSuffix(name, "_id") && string(fields[name]) == `""`
		if !isSet(fields[name]) || emptyID {
			return e, fmt.Errorf("%s needs %s", e.Event, name)
		}
	}
	taken := strings.Fields(needed + " " + optional)
	for name := range strings.FieldsSeq(eventFields) {
		if isSet(fields[name]) && !slices.Contains(taken, name) {
			return e, fmt.Errorf("%s does not take %q", e.Event, name)
		}
	}
	if _, valid := flow.CanonicalID(e.Tool); !valid && strings.Contains(needed, "tool") {
		return e, fmt.Errorf("%.64q is not a tool name", e.Tool)
	}
	return e, e.Outcome.check()
}

// isSet reports whether a field is there and not null.
func isSet(field jsontext.Value) bool { return field.Kind() != 0 && field.Kind() != 'n' }

func (o *outcome) check() error {
	if o == nil {
		return nil
	}
	known := slices.Contains([]flow.Outcome{flow.Success, flow.NoBody, flow.Failure, flow.Indeterminate}, o.Status)
	bodyFits := (o.Body != nil) == (o.Status == flow.Success)
	messageFits := o.Message == "" || o.Status == flow.Failure
	if !known || !bodyFits || !messageFits {
		return errors.New(
			"an outcome is success with body, failure with message, success_without_body or indeterminate")
	}
	return nil
}

func spawnOf(tool string) flow.Spawn {
	switch tool {
	case "Agent", "Task":
		return flow.SpawnOne
	case "Workflow":
		return flow.SpawnMany
	}
	return flow.NoSpawn
}

func (e event) call() flow.Call {
	id, _ := flow.CanonicalID(e.Tool)
	return flow.Call{ID: e.CallID, Tool: id, Name: e.Tool, Arguments: e.Arguments, Cwd: e.Cwd, Spawn: spawnOf(e.Tool)}
}

func (e event) result() flow.Result {
	return flow.Result{
		CallID: e.CallID, Tool: e.call().Tool, Arguments: e.Arguments, Child: e.SpawnedID, Answer: e.Value,
		Outcome: e.Outcome.Status, Body: string(e.Outcome.Body) + e.Outcome.Message,
		Shown: e.Outcome.Status == flow.Failure, // Claude Code has no way to replace an error
	}
}

// reply is the answer to POST /hook.
type reply struct {
	Protocol     int          `json:"protocol"`
	Decision     flow.Kind    `json:"decision"`
	SpawnBinding string       `json:"spawn_binding,omitempty"`
	Feedback     string       `json:"feedback,omitempty"`
	Offers       []wireOffer  `json:"offers,omitzero"`
	Review       []wireReview `json:"review,omitzero"`
	Reason       string       `json:"reason,omitempty"`
	Output       string       `json:"output,omitempty"`
	Value        *string      `json:"value,omitzero"`
	Text         string       `json:"text,omitempty"`
	Detail       string       `json:"detail,omitempty"`
	Error        string       `json:"error,omitempty"` // alone, for a malformed event
}

type wireOffer struct {
	OfferID        string            `json:"offer_id"`
	Returns        any               `json:"returns,omitzero"`
	InputSanitizer map[string]string `json:"input_sanitizer,omitzero"`
}

type wireReview struct {
	OfferID string `json:"offer_id"`
	Text    string `json:"text"`
}

func replyOf(d flow.Decision, tool string) reply {
	r := reply{Protocol: 1, Decision: d.Kind, SpawnBinding: d.Binding}
	switch d.Kind {
	case flow.Ack, flow.PassControl, flow.Release:
	case flow.Deny:
		r.Feedback = d.Text
		r.Offers = []wireOffer{}
		r.Review = []wireReview{}
		for _, offer := range d.Offers {
			r.Offers = append(r.Offers, offerOf(offer, tool))
			if offer.Review != "" {
				r.Review = append(r.Review, wireReview{offer.ID, offer.Review})
			}
		}
	case flow.Withhold:
		r.Reason = d.Text
	case flow.Replace:
		r.Output = d.Text
	case flow.Deliver, flow.Return:
		r.Value = &d.Text
	case flow.Context:
		r.Text = d.Text
	default:
		r.Decision = flow.Refuse
		r.Detail = d.Text
	}
	return r
}

func offerOf(offer flow.Offer, tool string) wireOffer {
	wire := wireOffer{OfferID: offer.ID}
	switch {
	case offer.Input:
		wire.InputSanitizer = map[string]string{"name": offer.Sanitizer, "target": tool}
	case offer.Returns && offer.Sanitizer != "":
		wire.Returns = map[string]string{"sanitizer": offer.Sanitizer}
	case offer.Returns:
		wire.Returns = "as_spoken"
	}
	return wire
}
