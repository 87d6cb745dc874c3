package flow

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/core/label"
)

// Ruling is an authority's answer.
type Ruling string

// A person who was asked and gave no answer has not denied the call.
const (
	NotAsked   Ruling = ""
	Approved   Ruling = "approve"
	Denied     Ruling = "deny"
	Unanswered Ruling = "none"
)

// Remedy holds the arguments of the control tool.
type Remedy struct {
	OfferID      string         `json:"offer_id"`
	Label        *label.Written `json:"label"`
	ReturnSchema jsontext.Value `json:"return_schema"`
}

// OfferID returns the offer that a call of the control tool names, if any.
func OfferID(arguments jsontext.Value) string {
	var named struct {
		OfferID string `json:"offer_id"`
	}
	if json.Unmarshal(arguments, &named) != nil {
		return ""
	}
	return named.OfferID
}

const staleOffer = "this offer no longer stands; re-propose the call"

func (e *Engine) proposeControl(s *session, arguments jsontext.Value) Decision {
	if id := OfferID(arguments); id != "" {
		blockIndex, _ := findPlan(s.Blocks, id, block.plans)
		heldIndex, _ := findPlan(s.Held, id, held.plans)
		if blockIndex < 0 && heldIndex < 0 {
			return deny(staleOffer)
		}
	}
	return Decision{Kind: PassControl}
}

func (b block) plans() []plan { return b.Plans }
func (h held) plans() []plan  { return h.Plans }

func findPlan[T any](pending []T, id string, plans func(T) []plan) (int, plan) {
	for i, item := range pending {
		for _, p := range plans(item) {
			if p.ID == id {
				return i, p
			}
		}
	}
	return -1, plan{}
}

// Take carries out an offer, given the control tool's arguments. If it needs a
// person and none was asked, it changes nothing and answers [Review].
func (e *Engine) Take(arguments jsontext.Value, person Ruling) Decision {
	return e.withSession(func(s *session) Decision {
		var remedy Remedy
		err := json.Unmarshal(arguments, &remedy, json.RejectUnknownMembers(true))
		if err != nil || remedy.OfferID == "" {
			return deny("give offer_id as a string; " +
				"a subagent's offer also takes label {trust, audience} and return_schema")
		}
		i, p := findPlan(s.Held, remedy.OfferID, held.plans)
		if i >= 0 {
			return e.takeHeld(s, i, p)
		}
		i, p = findPlan(s.Blocks, remedy.OfferID, block.plans)
		switch {
		case i < 0:
			return deny(staleOffer)
		case p.Input != "":
			return e.rewrite(s, i, e.Policy.sanitizer(p.Input))
		}
		return e.approve(s, i, p, remedy, person)
	})
}

func (e *Engine) approve(s *session, i int, p plan, remedy Remedy, person Ruling) Decision {
	b := s.Blocks[i]
	approval := b.approval(p)
	if name := cmp.Or(p.Output, p.Answer); name != "" && name != AttestSchema {
		if err := e.Externals.Ready(KindSanitizer, name); err != nil {
			return deny("sanitizer %s cannot answer: %v", name, err)
		}
	}
	if p.Returns {
		var err error
		if approval.Terms, err = e.readTerms(s, b, p, remedy); err != nil {
			return failed(err)
		}
	}
	if question := e.reviewText(s, b, p); question != "" && person == NotAsked {
		return Decision{Kind: Review, Text: question, Rule: b.Rule, Tool: b.Call.Name, Arguments: b.Call.Arguments}
	}
	for _, name := range unique(p.Authorities) {
		ruling, reason, err := e.askAuthority(e.Policy.authority(name), b, p, person)
		if err != nil {
			return failed(fmt.Errorf("%w; nothing was approved, and the offer still stands", err))
		}
		if ruling == Denied {
			s.Denials = appendBounded(s.Denials, digest(name, b.Call.digest()), maxDenials)
			s.expireOffers()
			denial := deny("%s denied this call%s. Do not propose it again unchanged.", name, reason)
			denial.Why = name + " denied the call"
			return denial
		}
	}
	s.Blocks = slices.Delete(s.Blocks, i, i+1)
	return s.authorize(b.Call, approval, p)
}

func (s *session) authorize(call proposal, approval release, taken plan) Decision {
	sameCall := func(earlier release) bool { return earlier.Digest == approval.Digest }
	s.Approvals = slices.DeleteFunc(s.Approvals, sameCall)
	s.Approvals = appendBounded(s.Approvals, approval, maxPending)
	const text = "[appa] Authorized. Call %s again, once, with exactly these arguments: %s"
	return Decision{
		Kind:      Authorize,
		Rule:      approval.Rule,
		Arguments: call.Arguments,
		Why:       call.Name + ": " + taken.describe(),
		Text:      fmt.Sprintf(text, call.Name, call.Arguments),
	}
}

func (e *Engine) rewrite(s *session, i int, sanitizer *Sanitizer) Decision {
	b, err := e.rewritten(s, s.Blocks[i], sanitizer)
	if err != nil {
		return deny("the rewrite by %s does not count: %v", sanitizer.Name, err)
	}
	identity := b.Call.digest()
	s.Blocks = slices.Delete(s.Blocks, i, i+1)
	s.Blocks = slices.DeleteFunc(s.Blocks, func(other block) bool { return other.Call.digest() == identity })
	if b.needsNoRemedy(s) {
		return s.authorize(b.Call, b.approval(plan{}), plan{Input: sanitizer.Name})
	}
	return e.offer(s, b)
}

func (e *Engine) rewritten(s *session, old block, sanitizer *Sanitizer) (block, error) {
	original, err := parseObject(old.Call.Arguments)
	if err != nil {
		return block{}, err
	}
	rule, err := e.selectRule(old.Call, original.values)
	if err != nil {
		return block{}, err
	}
	parameters := cmp.Or(rule.Parameters, &Schema{Type: "object", AdditionalProperties: true})
	text, err := e.sanitize(sanitizer, "tool_input", old.Call.Tool, string(original.canonical), parameters)
	if err != nil {
		return block{}, err
	}
	arguments, err := parseObject(jsontext.Value(text))
	if err != nil {
		return block{}, err
	}
	b := block{Call: old.Call}
	b.Call.Arguments = arguments.canonical
	b.Call.Rewrites = append(slices.Clip(old.Call.Rewrites), sanitizer.Name)
	b.Contract, rule, err = e.contract(b.Call, arguments)
	if err != nil {
		return block{}, err
	}
	b.Rule = rule.At
	if !inScope(sanitizer.Tags, b.Contract.Tags) {
		return block{}, errors.New("the new arguments select a contract outside the sanitizer's tags")
	}
	if err := e.assess(s, &b); err != nil {
		return block{}, err
	}
	isNew := func(g gap) bool { return !slices.ContainsFunc(old.Gaps, g.equal) }
	if len(b.Gaps) >= len(old.Gaps) || slices.ContainsFunc(b.Gaps, isNew) {
		return block{}, errors.New("it closes no gap, or opens another")
	}
	return b, nil
}
