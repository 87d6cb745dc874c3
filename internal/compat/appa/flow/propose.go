package flow

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/core/label"
)

// Propose decides whether a call may run.
func (e *Engine) Propose(call Call) Decision {
	return e.withSession(func(s *session) Decision {
		if s.Prompted {
			e.Family.closeOpen(s)
		}
		if call.Tool == ControlTool {
			return e.proposeControl(s, call.Arguments)
		}
		arguments, err := parseObject(call.Arguments)
		if err != nil {
			return failed(invalid(err))
		}
		proposed := proposal{
			Tool:      call.Tool,
			Name:      cmp.Or(call.Name, call.Tool),
			Arguments: arguments.canonical,
			Cwd:       call.Cwd,
		}
		if e.Policy.ContextControl {
			proposed.Spawn = call.Spawn
		}
		if err := cmp.Or(s.checkOpenCalls(call.ID), e.Family.checkSubagents(proposed)); err != nil {
			return failed(err)
		}
		if s.Child != nil && s.Child.Terms.Many && call.Tool == structuredOutput {
			return e.proposeAnswer(s, call.ID, proposed)
		}
		return e.decide(s, call.ID, proposed, arguments)
	})
}

func (s *session) checkOpenCalls(callID string) error {
	switch {
	case len(s.Open) > 0 && (callID == "" || s.Open[0].CallID == ""):
		return errors.New("a call without a host id is already outstanding; " +
			"this host must propose one unidentified call at a time")
	case slices.ContainsFunc(s.Open, func(open release) bool { return open.CallID == callID }):
		return errors.New("a call with this id is already outstanding")
	case len(s.Open) >= maxOpenCalls:
		return fmt.Errorf("the limit of %d outstanding calls is reached; wait for their results", maxOpenCalls)
	}
	return nil
}

func (e *Engine) decide(s *session, callID string, call proposal, arguments object) Decision {
	if approval, ok := s.spendApproval(call); ok {
		return e.release(s, callID, approval)
	}
	// A call that is proposed again keeps its contract, rewrites and offer ids.
	b, proposedBefore := s.removeBlock(call)
	if !proposedBefore {
		contract, rule, err := e.contract(call, arguments)
		if err != nil {
			return failed(err)
		}
		b = block{Call: call, Contract: contract, Rule: rule.At}
	}
	if err := e.assess(s, &b); err != nil {
		return failed(err)
	}
	accepted := e.AcceptNarrowing && b.needsOnlyAcceptance()
	if b.needsNoRemedy(s) || accepted {
		return e.release(s, callID, b.approval(plan{}))
	}
	return e.offer(s, b)
}

// spendApproval removes and returns the approval of exactly this call.
func (s *session) spendApproval(call proposal) (release, bool) {
	identity := call.digest()
	i := slices.IndexFunc(s.Approvals, func(approval release) bool { return approval.Digest == identity })
	if i < 0 {
		return release{}, false
	}
	approval := s.Approvals[i]
	s.Approvals = slices.Delete(s.Approvals, i, i+1)
	return approval, true
}

// removeBlock removes and returns an earlier block of exactly this call.
func (s *session) removeBlock(call proposal) (block, bool) {
	identity := call.digest()
	i := slices.IndexFunc(s.Blocks, func(earlier block) bool { return earlier.Call.digest() == identity })
	if i < 0 {
		return block{}, false
	}
	b := s.Blocks[i]
	s.Blocks = slices.Delete(s.Blocks, i, i+1)
	return b, true
}

// assess finds the gaps of a call and the plans that would close them.
func (e *Engine) assess(s *session, b *block) error {
	members := e.membership()
	label := e.checkedLabel(s, b.Contract)
	readers := label.Audience
	if n := len(b.Call.Rewrites); n > 0 {
		// The sanitizer cleans what the session put in, not what the tool adds.
		cleaned := &session{Label: e.Policy.sanitizer(b.Call.Rewrites[n-1]).To}
		readers = e.checkedLabel(cleaned, Contract{Forwards: b.Contract.Forwards}).Audience
	}
	gaps, err := b.Contract.Requires.labelGaps(label, readers, members.includes)
	if err == nil {
		b.Gaps = slices.Concat(gaps, b.Contract.Requires.historyGaps(e.Family))
		b.Plans, err = e.plans(s, b, members)
	}
	if err != nil {
		//nolint:staticcheck // protocol text
		return fmt.Errorf("Blocked: the audience of %s cannot be checked: %w", b.Call.Name, err)
	}
	return nil
}

// checkedLabel is the label that a contract's requirements are checked on.
func (e *Engine) checkedLabel(s *session, contract Contract) label.Label {
	label := s.Label.Meet(contract.Forwards)
	if e.Policy.RequiresBeforeDelta {
		return label
	}
	return label.Meet(contract.Delta)
}

func (s *session) narrowedBy(delta label.Label) bool { return !s.Label.Meet(delta).Equal(s.Label) }

// needsNoRemedy reports whether the call needs no offer at all.
func (b *block) needsNoRemedy(s *session) bool {
	return len(b.Gaps) == 0 && !s.narrowedBy(b.Contract.Delta) && b.Call.Spawn == NoSpawn
}

func (b *block) needsOnlyAcceptance() bool {
	return len(b.Gaps) == 0 && len(b.Plans) == 1 && b.Plans[0].plainAcceptance()
}

func (b *block) approval(p plan) release {
	return release{
		Digest:    b.Call.digest(),
		Rule:      b.Rule,
		Delta:     b.Contract.Delta,
		Effects:   b.Contract.Effects,
		Tags:      b.Contract.Tags,
		Sanitizer: p.Output,
		Withhold:  p.Withhold,
	}
}

func (e *Engine) release(s *session, callID string, open release) Decision {
	open.CallID = callID
	if open.Terms != nil {
		open.Binding = e.Family.expectChild(s, *open.Terms)
		open.Terms = nil
	}
	e.Family.changeEffects(func() { s.Open = append(s.Open, open) })
	return Decision{Kind: Release, Rule: open.Rule, Binding: open.Binding}
}

// offer keeps a block's plans for the control tool, and words them for the model.
func (e *Engine) offer(s *session, b block) Decision {
	if len(b.Plans) > 0 {
		if b.Serial == 0 {
			b.Serial = e.Family.nextSerial()
		}
		e.Family.assignIDs(b.Serial, b.Plans)
		s.Blocks = appendPending(s.Blocks, b, func(b block) int { return len(b.Call.Arguments) })
	}
	decision := Decision{Kind: Deny, Text: e.blockText(s, b), Why: strings.Join(e.causes(s, b), "; "), Rule: b.Rule}
	for _, p := range b.Plans {
		offer := p.offer()
		if why := e.reviewText(s, b, p); why != "" {
			offer.Review = Decision{Tool: b.Call.Name, Arguments: b.Call.Arguments, Text: why}.Question()
		}
		decision.Offers = append(decision.Offers, offer)
	}
	return decision
}

// Probe tests a requires table, written as JSON, and changes nothing.
func (e *Engine) Probe(requires jsontext.Value) Decision {
	return e.withSession(func(s *session) Decision {
		var wanted Wanted
		err := json.Unmarshal(requires, &wanted, json.RejectUnknownMembers(true))
		if err != nil || !e.Policy.Vocabulary.covers(wanted) {
			const why = "requires must be a contract's requires, using only names that the policy uses"
			return Decision{Kind: Refuse, Text: why}
		}
		b := block{Call: proposal{Name: "the probe", Arguments: jsontext.Value("{}")}}
		b.Contract.Requires, err = ReadRequires(e.Policy.staticReader(), wanted)
		if err != nil {
			return failed(refusal{err})
		}
		if err := e.assess(s, &b); err != nil {
			return failed(err)
		}
		if b.needsNoRemedy(s) {
			return Decision{Kind: Release}
		}
		return e.offer(&session{Label: s.Label}, b)
	})
}
