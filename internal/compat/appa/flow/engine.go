// Package flow decides what a session may do under an appa.toml, given what it
// has read. It implements OpenAPPA's policy version 2, on the labels of package
// label.
//
// Start with [Engine.Propose]. The package has no network, database or clock:
// state comes in as a [Family] and everything else through [Externals]. No
// event ever loosens a label, and a family's size does not depend on how many
// calls it has made.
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

// Engine applies a policy to the events of one session, changing Family as it
// goes. It is cheap to make, and not safe for concurrent use.
type Engine struct {
	Policy    *Policy
	Externals Externals
	Family    *Family
	// Child names the subagent whose events these are; empty is the root.
	Child string
	// ControlName is what the model calls the control tool; empty is Claude Code's name.
	ControlName string
	// AcceptNarrowing releases a call whose only offer is plain acceptance.
	AcceptNarrowing bool
	// Spell, if set, gives the texts that selectors see in place of some of a
	// call's arguments. A condition holds if any one of them meets it.
	Spell func(tool string, arguments map[string]any) map[string][]string
}

// Kind is what a decision tells the agent to do. Its values are those of
// OpenAPPA's wire protocol; the zero value stops everything.
type Kind string

// The kinds of decision.
const (
	Refuse      Kind = "refuse"         // the engine could not decide
	Ack         Kind = "ack"            // go on unchanged
	Release     Kind = "allow_call"     // run the call
	Deny        Kind = "deny_call"      // do not run it; Text may hold offers
	PassControl Kind = "pass_control"   // run the control tool
	Withhold    Kind = "block"          // the result or answer must not be seen
	Replace     Kind = "replace_output" // show Text, the engine's words, instead
	Deliver     Kind = "deliver_value"  // show Text, admitted data, instead
	Return      Kind = "child_return"   // Text is what crosses to the parent
	Context     Kind = "context"        // tell the model Text
	Authorize   Kind = "authorize"      // an offer was taken: propose Arguments again
	Review      Kind = "review"         // ask a person about Tool and Arguments, for the reasons in Text
)

// Decision is the engine's answer to one event.
type Decision struct {
	Kind      Kind
	Text      string
	Why       string // the cause in one line, without arguments or results: fit for a journal
	Rule      string // file:line:column of the contract, for calls
	Offers    []Offer
	Binding   string         // ties a released spawn to its child
	Tool      string         // of a call under review
	Arguments jsontext.Value // of that call, or of an authorized one
}

// Proceeds reports whether taking an offer got the agent further.
func (d Decision) Proceeds() bool {
	return d.Kind == Authorize || d.Kind == Deliver || len(d.Offers) > 0
}

// Offer is one way past a block.
type Offer struct {
	ID          string
	Authorities []string
	Sanitizer   string // of the input, the result or a subagent's answer
	Input       bool   // the sanitizer rewrites the arguments
	Withhold    bool
	Returns     bool   // the offer declares how a subagent answers
	Review      string // what a person will be asked, if anyone is
}

// Spawn says how many subagents a call starts.
type Spawn uint8

// The agent, not the policy, knows which tools spawn.
const (
	NoSpawn Spawn = iota
	SpawnOne
	SpawnMany
)

// Call is a proposed tool call.
type Call struct {
	ID        string // empty if the agent gives none
	Tool      string // canonical id
	Name      string // the agent's spelling, for the model; empty is Tool
	Arguments jsontext.Value
	Cwd       string
	Spawn     Spawn
}

func deny(format string, args ...any) Decision {
	return Decision{Kind: Deny, Text: "[appa] " + fmt.Sprintf(format, args...)}
}

func failed(err error) Decision {
	if _, undecided := errors.AsType[refusal](err); undecided {
		return Decision{Kind: Refuse, Text: err.Error(), Why: err.Error()}
	}
	return Decision{Kind: Deny, Text: "[appa] " + err.Error(), Why: err.Error()}
}

// with runs decide on the engine's session. A subagent that the agent does not
// isolate has no label of its own, and counts as the root.
func (e *Engine) with(decide func(*session) Decision) Decision {
	s := e.Family.session(e.Child)
	if s == nil && !e.Policy.ContextControl {
		s = e.Family.Root
	}
	if s == nil {
		return Decision{Kind: Refuse, Text: fmt.Sprintf("subagent %.64q was not started by a released call", e.Child)}
	}
	decision := decide(s)
	for s != nil && s.Child != nil && s.Child.Unchecked {
		s = e.Family.liftLabel(s)
	}
	return decision
}

// Prompt marks the start of a turn.
func (e *Engine) Prompt() Decision {
	if s := e.Family.session(e.Child); s != nil {
		s.Prompted = len(s.Open) > 0
	}
	return Decision{Kind: Ack}
}

// EndTurn closes the session's open calls as indeterminate.
func (e *Engine) EndTurn() Decision {
	if s := e.Family.session(e.Child); s != nil {
		e.Family.closeOpen(s)
	}
	return Decision{Kind: Ack}
}

// Propose decides whether a call may run.
func (e *Engine) Propose(call Call) Decision {
	return e.with(func(s *session) Decision {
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
		proposed := proposal{Tool: call.Tool, Name: cmp.Or(call.Name, call.Tool), Arguments: arguments.canonical, Cwd: call.Cwd}
		if e.Policy.ContextControl {
			proposed.Spawn = call.Spawn
		}
		if err := cmp.Or(s.checkRoom(call.ID), e.Family.checkSubagents(proposed)); err != nil {
			return failed(err)
		}
		if s.Child != nil && s.Child.Terms.Many && call.Tool == structuredOutput {
			return e.proposeAnswer(s, call.ID, proposed)
		}
		return e.decide(s, call.ID, proposed, arguments)
	})
}

func (s *session) checkRoom(callID string) error {
	switch {
	case len(s.Open) > 0 && (callID == "" || s.Open[0].CallID == ""):
		return errors.New("a call without a host id is already outstanding; this host must propose one unidentified call at a time")
	case slices.ContainsFunc(s.Open, func(open release) bool { return open.CallID == callID }):
		return errors.New("a call with this id is already outstanding")
	case len(s.Open) >= maxOpenCalls:
		return fmt.Errorf("the limit of %d outstanding calls is reached; wait for their results", maxOpenCalls)
	}
	return nil
}

func (e *Engine) decide(s *session, callID string, call proposal, arguments object) Decision {
	identity := call.digest()
	if i := slices.IndexFunc(s.Approvals, func(approval release) bool { return approval.Digest == identity }); i >= 0 {
		approval := s.Approvals[i]
		s.Approvals = slices.Delete(s.Approvals, i, i+1)
		return e.release(s, callID, approval)
	}
	b := block{Call: call}
	// A call that is proposed again keeps its contract, rewrites and offer ids.
	if i := slices.IndexFunc(s.Blocks, func(earlier block) bool { return earlier.Call.digest() == identity }); i >= 0 {
		b = s.Blocks[i]
		s.Blocks = slices.Delete(s.Blocks, i, i+1)
	} else {
		contract, rule, err := e.contract(call, arguments)
		if err != nil {
			return failed(err)
		}
		b.Contract, b.Rule = contract, rule.At
	}
	if err := e.assess(s, &b); err != nil {
		return failed(err)
	}
	if b.clear(s) || e.AcceptNarrowing && len(b.Gaps) == 0 && len(b.Plans) == 1 && b.Plans[0].plainAcceptance() {
		return e.release(s, callID, b.approval(plan{}))
	}
	return e.offer(s, b)
}

// assess finds the gaps of a call and the plans that would close them.
func (e *Engine) assess(s *session, b *block) error {
	roster := e.roster()
	label := e.judged(s, b.Contract)
	readers := label.Audience
	if n := len(b.Call.Rewrites); n > 0 {
		// The sanitizer cleans what the session put in, not what the tool adds.
		cleaned := &session{Label: e.Policy.sanitizer(b.Call.Rewrites[n-1]).To}
		readers = e.judged(cleaned, Contract{Forwards: b.Contract.Forwards}).Audience
	}
	gaps, err := b.Contract.Requires.labelGaps(label, readers, roster.includes)
	if err == nil {
		b.Gaps = slices.Concat(gaps, b.Contract.Requires.historyGaps(e.Family))
		b.Plans, err = e.plans(s, b, roster)
	}
	if err != nil {
		return fmt.Errorf("Blocked: the audience of %s cannot be checked: %w", b.Call.Name, err) //nolint:staticcheck // protocol text
	}
	return nil
}

// judged is the label that a contract's requirements are checked on.
func (e *Engine) judged(s *session, contract Contract) label.Label {
	label := s.Label.Meet(contract.Forwards)
	if e.Policy.RequiresBeforeDelta {
		return label
	}
	return label.Meet(contract.Delta)
}

func (s *session) narrowedBy(delta label.Label) bool { return !s.Label.Meet(delta).Equal(s.Label) }

// clear reports whether the call needs no offer at all.
func (b *block) clear(s *session) bool {
	return len(b.Gaps) == 0 && !s.narrowedBy(b.Contract.Delta) && b.Call.Spawn == NoSpawn
}

func (b *block) approval(p plan) release {
	return release{
		Digest: b.Call.digest(), Rule: b.Rule, Delta: b.Contract.Delta, Effects: b.Contract.Effects, Tags: b.Contract.Tags,
		Sanitizer: p.Output, Withhold: p.Withhold,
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
			b.Serial = e.Family.next()
		}
		e.Family.name(b.Serial, b.Plans)
		s.Blocks = keepPending(s.Blocks, b, func(b block) int { return len(b.Call.Arguments) })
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
	return e.with(func(s *session) Decision {
		var wanted Wanted
		if json.Unmarshal(requires, &wanted, json.RejectUnknownMembers(true)) != nil || !e.Policy.Vocabulary.covers(wanted) {
			return Decision{Kind: Refuse, Text: "requires must be a contract's requires, using only names that the policy uses"}
		}
		b := block{Call: proposal{Name: "the probe", Arguments: jsontext.Value("{}")}}
		var err error
		if b.Contract.Requires, err = ReadRequires(e.Policy.staticReader(), wanted); err != nil {
			return failed(refusal{err})
		}
		if err := e.assess(s, &b); err != nil {
			return failed(err)
		}
		if b.clear(s) {
			return Decision{Kind: Release}
		}
		return e.offer(&session{Label: s.Label}, b)
	})
}
