package gate

import (
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/compat/appa/flow"
	"picket/internal/guard"
	"picket/internal/store"
)

// controlTool is the agent's name for the tool that takes an offer.
const controlTool = "execute_remedy_plan"

// Remedy is a call of the control tool.
type Remedy struct {
	Input  any           `json:"input"`
	CanAsk bool          `json:"canAsk,omitzero"`
	Answer *guard.Answer `json:"answer,omitempty"`
}

// Remedy takes an offer. The authority hitl is the agent's dialog.
func (s *Session) Remedy(remedy Remedy) (guard.Shown, error) {
	if s.gatedBy() == "" {
		return guard.Shown{}, hint.Errorf("OpenAPPA is off in this session").With("there is no offer to take")
	}
	arguments, err := strictjson.Marshal(remedy.Input)
	if err != nil {
		return guard.Shown{}, err
	}
	family, err := s.lockFamily()
	if err != nil {
		return guard.Shown{}, err
	}
	defer family.unlock()

	questionID := s.families.guard.Digest([]byte(s.session.ID()), arguments)
	ruling, by := remedy.rulingOn(questionID)
	answer := family.engine.Take(arguments, ruling)
	if answer.Kind == flow.Review {
		question, err := s.review(questionID, answer, family.family)
		return guard.Shown{Question: question}, err
	}
	if ruling == flow.Denied {
		answer.Text += remedy.Answer.NoteForModel()
	}
	entry := store.Entry{Kind: store.KindOffer, Tool: controlTool, By: string(by), Rules: rulesOf(answer)}
	shown := guard.Shown{Text: &answer.Text, Failed: !answer.Proceeds()}
	return shown, s.commit(family.family, entry, withAnswer(entry, answer))
}

// rulingOn returns what the person said to a question, for the engine and for the journal.
func (r Remedy) rulingOn(questionID string) (flow.Ruling, guard.Choice) {
	answered := r.Answer != nil && r.Answer.Question == questionID
	switch {
	case !answered && r.CanAsk:
		return flow.NotAsked, ""
	case !answered:
		return flow.Unanswered, ""
	case r.Answer.Choice == guard.Once:
		return flow.Approved, guard.Once
	case r.Answer.Choice == guard.No:
		return flow.Denied, guard.No
	}
	return flow.Unanswered, r.Answer.Choice.Refusal()
}

func (s *Session) review(id string, review flow.Decision, family *family) (*guard.Question, error) {
	var input any
	if err := strictjson.Unmarshal(review.Arguments, &input); err != nil {
		return nil, err
	}
	arguments, err := s.session.DescribeArguments(input)
	if err != nil {
		return nil, err
	}
	lines := slices.Concat([]string{"Tool: " + review.Tool}, arguments, []string{"", display.Block(review.Text, "")})
	timeout := min(s.session.Policy().DialogTimeout, family.policy.Externals.ReviewTimeout)
	return &guard.Question{
		ID:        id,
		Title:     "Picket: approve " + review.Tool + "?",
		Text:      strings.Join(lines, "\n"),
		Options:   append([]guard.Option{{Choice: guard.Once, Label: "Allow once"}}, guard.NoOptions()...),
		TimeoutMs: timeout.Milliseconds(),
	}, nil
}
