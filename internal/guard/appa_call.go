package guard

import (
	"cmp"
	"errors"
	"strings"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/compat/appa/flow"
	"picket/internal/core/rule"
	"picket/internal/store"
)

// controlTool is the agent's name for the tool that takes an offer.
const controlTool = "execute_remedy_plan"

// underAppa puts a call to the session's appa.toml, and lets the rules settle it
// only if that releases it. So the person is never asked about a call that could
// not run anyway, and no approval is spent on one that they refuse.
func (s *Session) underAppa(j *judgement, settle func() (Decision, error)) (decision Decision, err error) {
	if s.appaGate() == "" || j.ruling.Verdict == rule.Never || j.Answer != nil && !j.Answer.Choice.allows() {
		return settle()
	}
	entry := j.entry(settlement{})
	block := func(answer flow.Decision) store.Entry {
		entry.Rules = appaRules(answer)
		blocked := appaEntry(entry, answer)
		decision = Decision{Outcome: Block, Verdict: rule.Never, Reason: answer.Text, Ruling: j.ruling, Actions: j.actions}
		if answer.Kind != flow.Deny {
			decision.Reason = "[appa] Refused: " + answer.Text
		}
		return blocked
	}
	err = s.changeFamily(func(family *familyChange, engine *flow.Engine) (err error) {
		answer := engine.Propose(s.appaCall(j))
		if answer.Kind != flow.Release && answer.Kind != flow.PassControl {
			return s.commitFamily(family, entry, block(answer))
		}
		if decision, err = settle(); err != nil || decision.Outcome != Run {
			return err
		}
		if decision.Watch = answer.Kind == flow.Release; j.Tool.Source() == rule.Extension {
			family.Family.HandDown(engine.Child)
		}
		return s.commitFamily(family, entry)
	})
	if _, unloaded := errors.AsType[noPolicy](err); unloaded {
		const why = "OpenAPPA is on, and its policy is missing or does not load"
		refusal := flow.Decision{Why: why, Text: why + ". Tell the user: /appa names the cause, and /appa off switches it off."}
		err = s.record(store.Change{Entries: []store.Entry{block(refusal)}})
	}
	return decision, err
}

func (s *Session) appaCall(j *judgement) flow.Call {
	arguments, _ := strictjson.Marshal(j.Input) // judge has done the same
	return flow.Call{ID: j.ID, Tool: appaTool(j.Tool.Name), Name: display.Line(j.Tool.Name), Arguments: arguments, Cwd: s.cwd}
}

// Returned is the result of a call that ran.
type Returned struct {
	Call    string `json:"call"`
	Tool    string `json:"tool"`
	Text    string `json:"text"`
	Failed  bool   `json:"failed,omitzero"`
	Changed bool   `json:"changed,omitzero"` // the arguments that ran are not those that were judged
}

// Shown is what the model gets from flow: in place of a result, or from the control tool.
type Shown struct {
	Text     *string   `json:"text,omitzero"` // nil leaves a result as it is
	Failed   bool      `json:"failed,omitzero"`
	Question *Question `json:"question,omitzero"` // show it, and send the remedy again with the answer
}

// Returned decides a result of a call that [Decision.Watch] was set for, or
// whose arguments changed.
func (s *Session) Returned(returned Returned) (Shown, error) {
	scanner, err := s.Scanner()
	if err != nil {
		return Shown{}, err
	}
	entry := store.Entry{Kind: "result", Call: journalName(scanner, returned.Call), Tool: journalName(scanner, returned.Tool)}
	if returned.Changed {
		entry.Outcome, entry.Summary = string(Block), "the arguments that ran differ from those that were judged"
		text := "Picket withheld this result: " + entry.Summary + ". The tool has run. Tell the user: another extension may be editing calls."
		return Shown{Text: &text, Failed: true}, s.record(store.Change{Entries: []store.Entry{entry}})
	}
	result := flow.Result{CallID: returned.Call, Tool: appaTool(returned.Tool), Vouched: true, Outcome: flow.Success, Body: returned.Text}
	if returned.Failed {
		result.Outcome = flow.Failure
	}
	var shown Shown
	err = s.changeFamily(func(family *familyChange, engine *flow.Engine) error {
		answer := engine.Admit(result)
		if entry.Rules = appaRules(answer); answer.Kind == flow.Ack {
			return s.commitFamily(family, entry)
		}
		if shown = (Shown{Text: &answer.Text, Failed: returned.Failed}); answer.Kind != flow.Replace && answer.Kind != flow.Deliver {
			shown = Shown{Text: new("[appa] the tool result was withheld: " + answer.Text), Failed: true}
		}
		return s.commitFamily(family, entry, appaEntry(entry, answer))
	})
	return shown, err
}

// EndTurn gives up on the calls whose results never came.
func (s *Session) EndTurn() error {
	if s.appaGate() == "" {
		return nil
	}
	err := s.changeFamily(func(family *familyChange, engine *flow.Engine) error {
		engine.EndTurn()
		return s.commitFamily(family, store.Entry{})
	})
	if _, unloaded := errors.AsType[noPolicy](err); unloaded {
		return nil // no call was released
	}
	return err
}

// Remedy is a call of the control tool.
type Remedy struct {
	Input  any     `json:"input"`
	CanAsk bool    `json:"canAsk,omitzero"`
	Answer *Answer `json:"answer,omitempty"`
}

// Remedy takes an offer. The authority hitl is the agent's dialog.
func (s *Session) Remedy(remedy Remedy) (shown Shown, err error) {
	if s.appaGate() == "" {
		return shown, hint.Errorf("OpenAPPA is off in this session").With("there is no offer to take")
	}
	arguments, err := strictjson.Marshal(remedy.Input)
	if err != nil {
		return shown, err
	}
	questionID := s.guard.digest([]byte(s.id), arguments)
	entry := store.Entry{Kind: "offer", Tool: controlTool}
	ruling := flow.NotAsked
	if answer := remedy.Answer; answer != nil && answer.Question == questionID {
		if entry.By = string(Once); answer.Choice != Once {
			entry.By = string(refusedBy(answer.Choice))
		}
		ruling = cmp.Or(map[Choice]flow.Ruling{Once: flow.Approved, No: flow.Denied}[answer.Choice], flow.Unanswered)
	} else if !remedy.CanAsk {
		ruling = flow.Unanswered
	}
	err = s.changeFamily(func(family *familyChange, engine *flow.Engine) error {
		answer := engine.Take(arguments, ruling)
		if answer.Kind == flow.Review {
			shown.Question, err = s.review(questionID, answer, family)
			return err
		}
		if ruling == flow.Denied && strings.TrimSpace(remedy.Answer.Note) != "" {
			answer.Text += " The user says: " + display.Clip(strings.TrimSpace(remedy.Answer.Note), maxNote, maxNote)
		}
		shown = Shown{Text: &answer.Text, Failed: !answer.Proceeds()}
		entry.Rules = appaRules(answer)
		return s.commitFamily(family, entry, appaEntry(entry, answer))
	})
	return shown, err
}

func (s *Session) review(id string, review flow.Decision, family *familyChange) (*Question, error) {
	scanner, err := s.Scanner()
	if err != nil {
		return nil, err
	}
	var j judgement
	if err := strictjson.Unmarshal(review.Arguments, &j.Input); err != nil {
		return nil, err
	}
	j.arguments = admitArguments(scanner, j.Input)
	return &Question{
		ID: id, Title: "Picket: approve " + review.Tool + "?",
		Text:      strings.Join(append([]string{"Tool: " + review.Tool}, j.describeInput()...), "\n") + "\n\n" + display.Block(review.Text, ""),
		TimeoutMs: min(s.policy.Current().DialogTimeout, family.policy.Externals.ReviewTimeout).Milliseconds(),
		Options: []Option{
			{Choice: Once, Label: "Allow once"}, {Choice: No, Label: "No"}, {Choice: No, Label: "No, and tell the model why", WithNote: true},
		},
	}, nil
}
