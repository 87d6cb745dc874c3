package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/core/action"
	"picket/internal/core/rule"
	"picket/internal/guard"
)

type checkLine struct {
	Tool         string   `json:"tool"`
	Input        any      `json:"input"`
	Session      string   `json:"session"`
	Approve      approval `json:"approve"`
	ReadOnlyHint bool     `json:"readOnlyHint"`
	Expect       string   `json:"expect"`
}

// approval is how a line answers an ask. It is empty for no answer.
type approval guard.Choice

func (a *approval) UnmarshalJSON(text []byte) error {
	switch string(text) {
	case "true":
		*a = approval(guard.Once)
	case `"session"`:
		*a = approval(guard.ForSession)
	case "false", "null":
		*a = ""
	default:
		return errors.New(`approve must be true, false or "session"`)
	}
	return nil
}

type checkAnswer struct {
	Verdict rule.Verdict    `json:"verdict"`
	Rules   []string        `json:"rules"`
	Reason  string          `json:"reason"`
	Actions []action.Action `json:"actions"`
	Sandbox string          `json:"sandbox,omitempty"`
	Error   string          `json:"error,omitempty"`
}

func answerTo(decision guard.Decision) checkAnswer {
	answer := checkAnswer{Verdict: decision.Verdict, Actions: decision.Actions, Sandbox: decision.Sandbox}
	for _, objection := range decision.Ruling.Objections {
		if !slices.Contains(answer.Rules, objection.ID) {
			answer.Rules = append(answer.Rules, objection.ID)
		}
		answer.Reason = cmp.Or(answer.Reason, objection.Reason)
	}
	if decision.Verdict != decision.Ruling.Verdict {
		answer.Reason = "An earlier approval in this session covers the call."
	}
	return answer
}

// checkLines answers every line, so that answers and calls stay in step. One
// that cannot be read gets never.
func (c *checker) checkLines(input io.Reader) error {
	var status exitStatus
	lines := strictjson.NewLines(input)
	for number := 1; ; number++ {
		text, err := lines.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")))
		if len(text) == 0 {
			continue
		}
		answer, expect, err := c.answer(text)
		switch {
		case err != nil:
			printError(fmt.Errorf("line %d: %w", number, err))
			answer = checkAnswer{Reason: "The call could not be judged.", Error: err.Error()}
			status = errCouldNotRun
		case expect != "" && expect != answer.Verdict.String():
			warn("line %d: got %s, expected %s", number, answer.Verdict, expect)
			status = max(status, errFound)
		}
		if err := printJSON(answer); err != nil {
			return err
		}
	}
	if status != 0 {
		return status
	}
	return nil
}

func (c *checker) answer(text []byte) (answer checkAnswer, expect string, err error) {
	const example = `write one call per line, like {"tool":"bash","input":{"command":"ls"}}`
	var line checkLine
	if err := strictjson.Unmarshal(text, &line); err != nil {
		return answer, "", hint.Errorf("%w", err).With("%s", cmp.Or(hint.Of(err), example))
	}
	if line.Tool == "" {
		return answer, "", hint.Errorf("the call names no tool").With(example)
	}
	if line.Expect != "" {
		if err := new(rule.Verdict).UnmarshalText([]byte(line.Expect)); err != nil {
			return answer, "", err
		}
	}
	if line.Input == nil {
		line.Input = map[string]any{}
	}
	decision, err := c.check(line)
	return answerTo(decision), line.Expect, err
}
