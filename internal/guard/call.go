package guard

import (
	"slices"

	"picket/internal/base/strictjson"
	"picket/internal/core/action"
	"picket/internal/core/label"
	"picket/internal/core/rule"
	"picket/internal/core/shell"
	"picket/internal/policy"
	"picket/internal/store"
)

// Call is a tool call that an agent proposes.
type Call struct {
	ID     string    `json:"call,omitempty"`
	Tool   rule.Tool `json:"tool"`
	Input  any       `json:"input"`
	Parent string    `json:"parentTool,omitempty"` // the tool that the call is nested under
	CanAsk bool      `json:"canAsk,omitzero"`      // a person can be shown a dialog
	Origin *Origin   `json:"-"`                    // nil for the session's own folder and environment

	// Answer comes with the call's second sending. The call is judged afresh, so
	// a restart between question and answer loses nothing.
	Answer *Answer `json:"answer,omitempty"`
}

// Outcome is what the agent must do with a call.
type Outcome string

// The outcomes. An agent treats any other as [Block].
const (
	Run   Outcome = "run"
	Ask   Outcome = "ask" // show the question, and send the call again with the answer
	Block Outcome = "block"
)

// Decision answers a [Call].
type Decision struct {
	Outcome  Outcome      `json:"outcome"`
	Verdict  rule.Verdict `json:"verdict"`
	Reason   string       `json:"reason,omitempty"` // for the model, when blocked
	Question *Question    `json:"question,omitempty"`
	Input    any          `json:"input,omitzero"`  // to run with, if placeholders were put back
	Freeze   bool         `json:"freeze,omitzero"` // the arguments must not change from here on
	Watch    bool         `json:"watch,omitzero"`  // the result must go to [Session.Returned]
	// Sandbox says where a command runs, if not as usual: a profile's name, outside or unavailable.
	Sandbox     string       `json:"sandbox,omitempty"`
	Confinement *Confinement `json:"confinement,omitzero"` // the only way in which the command may run

	Ruling  rule.Decision   `json:"-"`
	Actions []action.Action `json:"-"`
}

// judgement is a call with all that was worked out about it.
type judgement struct {
	Call
	policy   *policy.Policy
	breakage string // see [policyView]
	digest   string
	actions  []action.Action
	label    label.Label // before the call
	ruling   rule.Decision

	placement placement
	arguments *arguments // as they may be shown
	restored  any        // as the tool must receive them; nil if that is as they were sent
}

// Call decides a call and records the decision.
func (s *Session) Call(call Call) (Decision, error) {
	j, err := s.judge(call)
	if err != nil {
		return Decision{}, err
	}
	return s.underAppa(j, func() (Decision, error) { return s.decide(j) })
}

func (s *Session) decide(j *judgement) (Decision, error) {
	defer s.guard.lock(s.id)()
	var change store.Change
	settled, err := s.settle(j, &change)
	if err != nil {
		return Decision{}, err
	}
	change.Entries = append(change.Entries, j.entry(settled))
	if err := s.record(change); err != nil {
		return Decision{}, err
	}

	decision := Decision{Outcome: settled.outcome, Verdict: j.ruling.Verdict, Ruling: j.ruling, Actions: j.actions, Sandbox: j.placement.place}
	switch settled.outcome {
	case Run:
		if err := s.lowerLabel(j); err != nil {
			return Decision{}, err
		}
		decision.Input, decision.Freeze = j.restored, j.policy.FreezeArguments
		decision.Confinement = j.placement.confinement
	case Ask:
		decision.Question = settled.question
	default:
		decision.Reason = j.refusal(settled.by)
	}
	return decision, nil
}

// judge hears every gate. They judge what the model wrote, not its placeholders.
func (s *Session) judge(call Call) (*judgement, error) {
	scanner, err := s.Scanner()
	if err != nil {
		return nil, err
	}
	view, err := s.currentPolicy()
	if err != nil {
		return nil, err
	}
	j := &judgement{Call: call, policy: view.Policy, breakage: view.breakage}
	if written, changed := s.restoreWritten(scanner, call.Input); changed {
		j.Input, j.restored = written, written
	}
	input, err := strictjson.Marshal(j.Input)
	if err != nil {
		return nil, err
	}
	j.digest = s.guard.digest([]byte(call.Tool.Name), input)
	j.actions = s.actions(j.policy, j.Call)
	j.arguments = admitArguments(scanner, j.Input)
	fromTarget, err := s.restoreFromTarget(scanner, j.Call, j.actions)
	if err != nil {
		return nil, err
	}
	if fromTarget.input != nil {
		j.restored = fromTarget.input
	}
	if j.label, err = s.Label(); err != nil {
		return nil, err
	}
	j.ruling = rule.Decide(rule.Policy{
		Sets:     append([]*rule.Set{j.policy.BuiltIn, j.policy.Rules}, s.packs.Load().sets...),
		Defaults: j.policy.Defaults,
		Broken:   j.policy.Faulty(),
	}, rule.Call{Tool: call.Tool, Input: j.Input, Actions: j.actions, Label: j.label})
	j.ruling = j.ruling.With(slices.Concat(j.arguments.objections(), fromTarget.objections)...)
	s.place(j)
	j.arguments.hideIn(j.actions)
	return j, nil
}

func (s *Session) actions(current *policy.Policy, call Call) []action.Action {
	env := current.Env(s.cwd, s.project, s.env)
	if from := call.Origin; from != nil {
		env.Cwd, env.Vars = from.Cwd, from.Env
	}
	return shell.Analyze(opOf(call, env), env)
}

func (j *judgement) entry(settled settlement) store.Entry {
	entry := store.Entry{
		Kind: "call", Call: journalName(j.arguments.scanner, j.ID), Tool: journalName(j.arguments.scanner, j.Tool.Name), Digest: j.digest,
		Verdict: j.ruling.Verdict.String(), Outcome: string(settled.outcome), By: string(settled.by), Sandbox: j.placement.place,
	}
	j.arguments.record(&entry)
	if j.ruling.Verdict == rule.Ask {
		if exceptions := j.policy.Except(j.ruling.Matches); exceptions != nil {
			entry.Exception = j.arguments.hide(exceptions.Lines)
		}
	}
	for _, match := range j.ruling.Matches {
		entry.Rules = append(entry.Rules, store.RuleRef{ID: match.Rule.ID, Place: match.Rule.Place})
	}
	return entry
}
