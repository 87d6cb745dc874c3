package appa

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/strictjson"
	"picket/internal/compat/appa/flow"
)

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
		// The decoder keeps what came before a fault.
		_ = json.Unmarshal(data, &fields, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		_ = json.Unmarshal(fields["hook_event_name"], &in.Name)
		_ = json.Unmarshal(fields["tool_name"], &in.Tool)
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

// event has no name if the runtime has no use for it.
func (in hookInput) event() (event, error) {
	e := event{Protocol: 1, Adapter: Adapter, RootID: in.SessionID, ChildID: in.AgentID}
	switch in.Name {
	case "SessionStart":
		e.Event = "session_start"
		e.ChildID = ""
	case "UserPromptSubmit":
		if in.Prompt == nil {
			return e, errors.New("UserPromptSubmit needs prompt")
		}
		e.Event = "prompt"
		e.Text = in.Prompt
	case "PreToolUse", "PostToolUse", "PostToolUseFailure":
		if in.Tool == "" || in.Input == nil {
			return e, fmt.Errorf("%s needs tool_name and tool_input", in.Name)
		}
		e.Event = "tool_call"
		e.Tool = in.Tool
		e.Arguments = in.arguments()
		e.CallID = in.CallID
		if in.hasRun() {
			in.addOutcome(&e)
		} else {
			e.Cwd = in.Cwd
		}
	case "SubagentStart":
		e.Event = "child_start"
	case "SubagentStop":
		if in.AgentType == "" {
			e.Event = "turn_end"
		} else {
			e.Event = "child_end"
			e.Value = in.Answer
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
	e.Event = "tool_result"
	switch {
	case in.hasResponse():
		e.Outcome = &outcome{Status: flow.Success, Body: in.Response}
	case in.Name == "PostToolUseFailure":
		e.Outcome = &outcome{Status: flow.Failure, Message: in.Error}
	default:
		e.Outcome = &outcome{Status: flow.Indeterminate}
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
		e.SpawnedID = response.AgentID
		e.Value = textOf(response.Content)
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
		if block.Text == nil {
			texts = append(texts, string(content))
		} else {
			texts = append(texts, *block.Text)
		}
	}
	return strings.Join(texts, "\n")
}
