package appa

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/compat/appa/flow"
)

// Hook passes one event in Claude Code's hook format to a runtime.
type Hook struct {
	Client Client
	// Before, if set, runs once the event is read; its error is the event's.
	Before func() error
	// TurnEnd prints no answer and never fails.
	TurnEnd        bool
	Stdout, Stderr io.Writer
}

type hookInput struct {
	Name      string         `json:"hook_event_name"`
	SessionID string         `json:"session_id"`
	AgentID   string         `json:"agent_id"`
	AgentType string         `json:"agent_type"`
	Cwd       string         `json:"cwd"`
	Prompt    *string        `json:"prompt"`
	Tool      string         `json:"tool_name"`
	Input     jsontext.Value `json:"tool_input"`
	CallID    string         `json:"tool_use_id"`
	Response  jsontext.Value `json:"tool_response"`
	Error     string         `json:"error"`
	Answer    string         `json:"last_assistant_message"`
}

type object = map[string]any

// Run handles the event on stdin and returns the exit status: 0 or 2.
func (h Hook) Run(stdin io.Reader) int {
	in, err := readHookInput(stdin)
	var output object
	if err == nil {
		output, err = h.answer(in)
	}
	status := 0
	switch refusal, refused := errors.AsType[runtimeRefusal](err); {
	case h.TurnEnd:
		return 0
	case err == nil:
	case in.hasRun():
		// An agent applies a replacement only if the hook succeeds.
		output = in.withholding(hint.Text(err))
	default:
		fmt.Fprintln(h.Stderr, "OpenAPPA hook blocked: "+display.Line(hint.Text(err)))
		if status, output = 2, (object{"error": string(refusal)}); !refused {
			return status
		}
	}
	line, err := strictjson.Marshal(output)
	if err == nil {
		_, err = fmt.Fprintf(h.Stdout, "%s\n", line)
	}
	if err != nil {
		return 2
	}
	return status
}

// readHookInput returns, even with an error, as much as tells whether a tool has run.
func readHookInput(stdin io.Reader) (in hookInput, err error) {
	data, err := io.ReadAll(io.LimitReader(stdin, strictjson.MaxSize+1))
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if len(data) > strictjson.MaxSize {
		err = errTooLarge
	} else if err == nil && strictjson.Unmarshal(data, &in) != nil {
		err = errors.New("the hook event is not one JSON object with fields of the right types")
	}
	if err != nil {
		var fields map[string]jsontext.Value
		_ = json.Unmarshal(data, &fields, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) // it keeps what came before a fault
		_, _ = json.Unmarshal(fields["hook_event_name"], &in.Name), json.Unmarshal(fields["tool_name"], &in.Tool)
		in.Response = fields["tool_response"]
		return in, err
	}
	if in.Name == "" || in.SessionID == "" {
		return in, errors.New("the hook event needs hook_event_name and session_id")
	}
	return in, nil
}

func (in hookInput) hasRun() bool { return in.Name == "PostToolUse" || in.Name == "PostToolUseFailure" }

func (in hookInput) hasResponse() bool {
	return in.Name == "PostToolUse" && len(in.Response) > 0 && in.Response.Kind() != 'n'
}

func (h Hook) answer(in hookInput) (object, error) {
	if h.Before != nil {
		if err := h.Before(); err != nil {
			return nil, err
		}
	}
	e, err := in.event()
	if err != nil || e.Event == "" {
		return object{}, err
	}
	limit := 120 * time.Second
	if h.TurnEnd {
		limit = 30 * time.Second
	}
	r, err := h.Client.post(e, limit)
	if err != nil {
		return nil, err
	}
	return in.output(r)
}

// event has no name if the runtime has no use for it.
func (in hookInput) event() (event, error) {
	e := event{Protocol: 1, Adapter: Adapter, RootID: in.SessionID, ChildID: in.AgentID}
	switch in.Name {
	case "SessionStart":
		e.Event, e.ChildID = "session_start", ""
	case "UserPromptSubmit":
		if in.Prompt == nil {
			return e, errors.New("UserPromptSubmit needs prompt")
		}
		e.Event, e.Text = "prompt", in.Prompt
	case "PreToolUse", "PostToolUse", "PostToolUseFailure":
		if in.Tool == "" || in.Input == nil {
			return e, fmt.Errorf("%s needs tool_name and tool_input", in.Name)
		}
		e.Event, e.Tool, e.Arguments, e.CallID = "tool_call", in.Tool, in.arguments(), in.CallID
		if in.hasRun() {
			in.addOutcome(&e)
		} else {
			e.Cwd = in.Cwd
		}
	case "SubagentStart":
		e.Event = "child_start"
	case "SubagentStop":
		if e.Event = "turn_end"; in.AgentType != "" {
			e.Event, e.Value = "child_end", in.Answer
		}
	case "Stop", "StopFailure":
		e.Event = "turn_end"
	}
	return e, nil
}

// arguments leaves out what Claude Code adds to a question once it is answered.
func (in hookInput) arguments() jsontext.Value {
	var fields map[string]jsontext.Value
	if in.Tool != "AskUserQuestion" || strictjson.Unmarshal(in.Input, &fields) != nil {
		return in.Input
	}
	delete(fields, "answers")
	delete(fields, "annotations")
	arguments, _ := strictjson.Marshal(fields) // it was just decoded
	return arguments
}

func (in hookInput) addOutcome(e *event) {
	e.Event, e.Outcome = "tool_result", &outcome{Status: flow.Indeterminate}
	if in.hasResponse() {
		e.Outcome = &outcome{Status: flow.Success, Body: in.Response}
	} else if in.Name == "PostToolUseFailure" {
		e.Outcome = &outcome{Status: flow.Failure, Message: in.Error}
	}
	if spawnOf(in.Tool) != flow.SpawnOne {
		return
	}
	e.Event = "spawn_result"
	var response struct {
		AgentID string         `json:"agentId"`
		Content jsontext.Value `json:"content"`
	}
	if strictjson.Unmarshal(in.Response, &response) == nil {
		e.SpawnedID, e.Value = response.AgentID, textOf(response.Content)
	}
}

// textOf gives content that is not plain text as its JSON, which matches no checked answer.
func textOf(content jsontext.Value) string {
	var text string
	var blocks []struct {
		Text *string `json:"text"`
	}
	if content == nil || strictjson.Unmarshal(content, &text) == nil {
		return text
	}
	if strictjson.Unmarshal(content, &blocks) != nil {
		return string(content)
	}
	var texts []string
	for _, block := range blocks {
		texts = append(texts, *cmp.Or(block.Text, new(string(content))))
	}
	return strings.Join(texts, "\n")
}

func (in hookInput) specific(fields object) object {
	fields["hookEventName"] = in.Name
	return object{"hookSpecificOutput": fields}
}

func (in hookInput) permission(decision, reason string) object {
	return in.specific(object{"permissionDecision": decision, "permissionDecisionReason": reason})
}

func block(reason string) object { return object{"decision": "block", "reason": reason} }

func (in hookInput) output(r reply) (object, error) {
	isCall, value := in.Name == "PreToolUse", *cmp.Or(r.Value, new(""))
	switch {
	case isCall && r.Decision == flow.Release:
		return in.permission("allow", "appa: the call is released"), nil
	case isCall && r.Decision == flow.PassControl:
		return in.permission("allow", "appa: the runtime's own control tool"), nil
	case isCall && r.Decision == flow.Deny:
		return in.permission("deny", r.Feedback), nil
	case isCall:
	case r.Decision == flow.Ack:
		return object{}, nil
	case r.Decision == flow.Withhold:
		return in.withholding(r.Reason), nil
	case in.hasRun() && (r.Decision == flow.Replace || r.Decision == flow.Deliver):
		return in.replacement(r.Output + value), nil
	case in.Name == "SubagentStop" && r.Decision == flow.Return:
		return block("[appa] Only the text below may go to your parent. Answer with exactly this and nothing else:\n\n" + value), nil
	case !in.hasRun() && r.Decision == flow.Context:
		return in.specific(object{"additionalContext": r.Text}), nil
	}
	return nil, fmt.Errorf("the runtime answered %s with %.32q", in.Name, r.Decision)
}

func (in hookInput) withholding(reason string) object {
	output := in.replacement("[appa] the tool result was withheld: " + reason)
	output["decision"], output["reason"] = "block", reason
	return output
}
