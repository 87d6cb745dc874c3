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
		blocked, _ := findPlan(s.Blocks, id, block.plans)
		if result, _ := findPlan(s.Held, id, held.plans); blocked < 0 && result < 0 {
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
	return e.with(func(s *session) Decision {
		var remedy Remedy
		if json.Unmarshal(arguments, &remedy, json.RejectUnknownMembers(true)) != nil || remedy.OfferID == "" {
			return deny("give offer_id as a string; a subagent's offer also takes label {trust, audience} and return_schema")
		}
		if i, p := findPlan(s.Held, remedy.OfferID, held.plans); i >= 0 {
			return e.takeHeld(s, i, p)
		}
		i, p := findPlan(s.Blocks, remedy.OfferID, block.plans)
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
			s.Denials = keep(s.Denials, digest(name, b.Call.digest()), maxDenials)
			s.stale()
			denial := deny("%s denied this call%s. Do not propose it again unchanged.", name, reason)
			denial.Why = name + " denied the call"
			return denial
		}
	}
	s.Blocks = slices.Delete(s.Blocks, i, i+1)
	return s.authorize(b.Call, approval, p)
}

func (s *session) authorize(call proposal, approval release, taken plan) Decision {
	s.Approvals = slices.DeleteFunc(s.Approvals, func(earlier release) bool { return earlier.Digest == approval.Digest })
	s.Approvals = keep(s.Approvals, approval, maxPending)
	return Decision{
		Kind: Authorize, Rule: approval.Rule, Arguments: call.Arguments, Why: call.Name + ": " + taken.describe(),
		Text: fmt.Sprintf("[appa] Authorized. Call %s again, once, with exactly these arguments: %s", call.Name, call.Arguments),
	}
}

func (e *Engine) askAuthority(authority *Authority, b block, p plan, person Ruling) (ruling Ruling, reason string, err error) {
	if authority.Person {
		if person != Approved && person != Denied {
			return "", "", fmt.Errorf("authority %s gave no answer: no person was there to ask, or none replied", authority.Name)
		}
		return person, "", nil
	}
	var requirements []map[string]any
	for i, gap := range b.Gaps {
		if p.Authorities[i] == authority.Name {
			requirements = append(requirements, gap.requirement(e.Policy.Chain))
		}
	}
	var answer struct {
		Ruling Ruling `json:"ruling"`
		Reason string `json:"reason"`
	}
	if err := consult(e.Externals, Request{
		Kind: KindAuthority, Name: authority.Name,
		Declaration: declare(authority.Hint, map[string]any{"permits": authority.permits(e.Policy.Chain)}),
		Artifact:    map[string]any{"tool": b.Call.Tool, "arguments": b.Call.Arguments, "requirements": requirements},
	}, &answer); err != nil {
		return "", "", err
	}
	if answer.Ruling != Approved && answer.Ruling != Denied {
		return "", "", fmt.Errorf("authority %s gave a ruling other than approve or deny", authority.Name)
	}
	if answer.Reason != "" {
		reason = fmt.Sprintf(": %.512q", answer.Reason)
	}
	return answer.Ruling, reason, nil
}

func (g gap) requirement(chain label.Chain) map[string]any {
	switch {
	case g.Kind == label.GapTrust:
		return map[string]any{"kind": "trust", "required": chain.Name(g.Rank)}
	case g.Kind == label.GapContains && len(g.Audience) == 0:
		return map[string]any{"kind": "audience", "required": "public"}
	case g.Kind == label.GapContains:
		return map[string]any{"kind": "audience", "required": len(g.Audience.Entries())}
	case g.Kind == gapExcludes:
		return map[string]any{"kind": "effect", "excludes": g.Name}
	}
	return map[string]any{"kind": "attention", "mark": g.Name}
}

func (a *Authority) permits(chain label.Chain) map[string]any {
	permits := map[string]any{}
	if a.TrustBelow != nil {
		permits["trust_below"] = chain.Name(*a.TrustBelow)
	}
	if a.AudienceMissing != nil {
		permits["audience_missing"] = a.AudienceMissing.Entries()
	}
	if len(a.Effects) > 0 {
		permits["effects_containing"] = a.Effects
	}
	if len(a.Marks) > 0 {
		permits["attention"] = a.Marks
	}
	return permits
}

// sanitize passes body through a sanitizer. Tool may be empty; parameters is
// only for an input.
func (e *Engine) sanitize(s *Sanitizer, on, tool, body string, parameters *Schema) (string, error) {
	permits := map[string]any{"audience": map[string]any{"from": s.From.Audience.Entries(), "to": s.To.Audience.Entries()}}
	if s.OfTrust {
		permits = map[string]any{"trust": map[string]any{"from": e.Policy.Chain.Name(s.From.Trust), "to": e.Policy.Chain.Name(s.To.Trust)}}
	}
	request := Request{
		Kind: KindSanitizer, Name: s.Name,
		Declaration: declare(s.Hint, map[string]any{"on": on, "permits": permits}), Artifact: map[string]any{"body": body},
	}
	if parameters != nil {
		request.Declaration["parameters"] = parameters
	}
	if tool != "" {
		request.Artifact["tool"] = tool
	}
	var answer struct {
		Body *string `json:"body"`
	}
	if err := consult(e.Externals, request, &answer); err != nil {
		return "", err
	}
	if answer.Body == nil {
		return "", fmt.Errorf("sanitizer %s gave no body", s.Name)
	}
	return *answer.Body, nil
}

func (e *Engine) rewrite(s *session, i int, sanitizer *Sanitizer) Decision {
	b, err := e.rewritten(s, s.Blocks[i], sanitizer)
	if err != nil {
		return deny("the rewrite by %s does not count: %v", sanitizer.Name, err)
	}
	identity := b.Call.digest()
	s.Blocks = slices.DeleteFunc(slices.Delete(s.Blocks, i, i+1), func(other block) bool { return other.Call.digest() == identity })
	if b.clear(s) {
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
	b.Call.Arguments, b.Call.Rewrites = arguments.canonical, append(slices.Clip(old.Call.Rewrites), sanitizer.Name)
	if b.Contract, rule, err = e.contract(b.Call, arguments); err != nil {
		return block{}, err
	}
	if b.Rule = rule.At; !inScope(sanitizer.Tags, b.Contract.Tags) {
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
