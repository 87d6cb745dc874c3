package flow

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/sorted"
)

// Outcome is how a call ended. Its values are those of OpenAPPA's wire protocol.
type Outcome string

// The outcomes.
const (
	Success       Outcome = "success"
	NoBody        Outcome = "success_without_body"
	Failure       Outcome = "failure"
	Indeterminate Outcome = "indeterminate"
)

// Result is what a call returned.
type Result struct {
	CallID    string
	Tool      string
	Arguments jsontext.Value // that ran
	// Vouched stands in for Arguments: the agent has itself seen that they did not change.
	Vouched bool
	Outcome Outcome
	Body    string // the result, or a failure's error text
	// Shown is set when the model will see Body whatever the decision says.
	Shown bool
	// Child and Answer are the subagent that a spawn started, and its last message.
	Child, Answer string
}

// Admit decides what the model sees of a result, and moves the label.
func (e *Engine) Admit(result Result) Decision {
	if result.Tool == ControlTool {
		return Decision{Kind: Ack}
	}
	return e.withSession(func(s *session) Decision {
		i := s.findOpen(result.CallID)
		if i < 0 {
			return withhold("no released call is waiting for this result (no_open_dispatch)")
		}
		open := s.Open[i]
		if result.Shown && result.Body != "" {
			s.admit(open.Delta)
		}
		if !result.Vouched && !open.covers(result) {
			return withhold("the call that ran differs from the one that was released (byte_mismatch)")
		}
		e.Family.closeCall(s, i, result.Outcome)
		if open.Binding != "" {
			if err := e.Family.checkAnswer(open.Binding, result); err != nil {
				return withhold("%v", err)
			}
		}
		return e.show(s, open, result)
	})
}

// findOpen returns the index of the open call that a result belongs to, or -1.
// Where an id is missing, that is the only open call.
func (s *session) findOpen(callID string) int {
	if len(s.Open) == 1 && (callID == "" || s.Open[0].CallID == "") {
		return 0
	}
	return slices.IndexFunc(s.Open, func(open release) bool { return open.CallID == callID })
}

func (r release) covers(result Result) bool {
	arguments, err := parseObject(result.Arguments)
	return err == nil && digest(result.Tool, string(arguments.canonical)) == r.Digest
}

func (f *Family) closeCall(s *session, i int, outcome Outcome) {
	f.changeEffects(func() {
		effects := s.Open[i].Effects
		s.Open = slices.Delete(s.Open, i, i+1)
		if outcome == Success || outcome == NoBody {
			f.Effects = sorted.Set(slices.Concat(f.Effects, effects))
		} else if outcome != Failure {
			f.Unsettled = sorted.Set(slices.Concat(f.Unsettled, effects))
		}
	})
}

// show treats a failure's error text as a result: a page can put an
// instruction in an error as well as in a body.
func (e *Engine) show(s *session, open release, result Result) Decision {
	switch {
	case result.Outcome == NoBody:
		return Decision{Kind: Replace, Text: "[appa] the call succeeded, and no result was admitted"}
	case result.Outcome != Success && result.Body == "":
		return Decision{Kind: Ack}
	case open.Withhold:
		return Decision{Kind: Replace, Text: "[appa] the result is withheld"}
	case open.Sanitizer != "":
		raw := held{Tool: result.Tool, Tags: open.Tags, Value: result.Body, Label: open.Delta}
		decision, err := e.sanitizeResult(s, raw, open.Sanitizer)
		if err != nil {
			return withhold("%v", err)
		}
		return decision
	}
	s.admit(open.Delta)
	return Decision{Kind: Ack, Rule: open.Rule}
}

func (e *Engine) sanitizeResult(s *session, h held, name string) (Decision, error) {
	sanitizer := e.Policy.sanitizer(name)
	value, err := e.sanitize(sanitizer, "tool_output", h.Tool, h.Value, nil)
	if err != nil {
		return Decision{}, err
	}
	h.Value = value
	h.Label = sanitizer.relabel(h.Label)
	h.Used = append(slices.Clip(h.Used), name)
	if !s.narrowedBy(h.Label) {
		return Decision{Kind: Deliver, Text: value}, nil
	}
	further, err := e.outputPlans(s, h.Label, h.Tags, h.Used, e.membership())
	if err != nil {
		return Decision{}, err
	}
	h.Serial = e.Family.nextSerial()
	h.Plans = append(e.acceptance(s, h.Label), further...)
	if e.AcceptNarrowing && len(h.Plans) == 1 && h.Plans[0].Accept {
		s.admit(h.Label)
		return Decision{Kind: Deliver, Text: value}, nil
	}
	e.Family.assignIDs(h.Serial, h.Plans)
	decision := Decision{Kind: Replace, Text: e.heldText(s, h)}
	for _, p := range h.Plans {
		decision.Offers = append(decision.Offers, p.offer())
	}
	if len(h.Plans) > 0 {
		s.Held = appendPending(s.Held, h, func(h held) int { return len(h.Value) })
	}
	return decision, nil
}

func (e *Engine) takeHeld(s *session, i int, p plan) Decision {
	h := s.Held[i]
	decision := Decision{Kind: Deliver, Text: h.Value}
	if p.Accept {
		s.admit(h.Label)
	} else {
		var err error
		if decision, err = e.sanitizeResult(s, h, p.Output); err != nil {
			return failed(err)
		}
	}
	s.Held = slices.DeleteFunc(s.Held, func(other held) bool { return other.Serial == h.Serial })
	return decision
}
