package gemini

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/base/home"
	"picket/internal/base/strictjson"
	"picket/internal/core/call"
)

// The events.
const (
	sessionStart = "SessionStart"
	sessionEnd   = "SessionEnd"
	beforeAgent  = "BeforeAgent"
	beforeTool   = "BeforeTool"
	afterTool    = "AfterTool"
)

// attachmentsStart parts a prompt from the files that it names with @.
const attachmentsStart = "--- Content from referenced files ---"

var _ hook.Translator = Adapter{}

// ReadEvent implements [hook.Translator].
func (Adapter) ReadEvent(request agent.HookRequest) (hook.Event, error) {
	event, err := readEvent(request)
	if err != nil {
		return event, err
	}
	event.StartsFork = startsImport(event)
	switch event.Name {
	case beforeAgent:
		event.Name = hook.Prompted
		event.Prompt, event.Response, _ = strings.Cut(event.Prompt, attachmentsStart)
	case beforeTool:
		event.Name = hook.BeforeCall
	case afterTool:
		event.Name = hook.AfterCall
	}
	if err := readCall(&event, request.Event); err != nil {
		return event, err
	}
	running := runningIn(event.Cwd, variablesOf(request.Env), hook.ProcessOf(request.Parent))
	event.Folders = running.addedFolders()
	if event.Name == hook.BeforeCall && running.canAsk() {
		event.Mode = dialogMode
	}
	return event, nil
}

// readEvent leaves the event under Gemini CLI's own name.
func readEvent(request agent.HookRequest) (hook.Event, error) {
	event, err := hook.ReadEvent(request.Event)
	event.Session = stableSession(event)
	return event, err
}

func readCall(event *hook.Event, sent string) error {
	if event.Tool == "" {
		return nil
	}
	if event.Tool == shellTool {
		event.CallFolder = within(event.Cwd, text(event.Input, "dir_path"))
	}
	if strings.HasPrefix(event.Tool, "mcp_") {
		var more struct {
			MCP struct {
				Server string `json:"server_name"`
				Tool   string `json:"tool_name"`
			} `json:"mcp_context"`
		}
		if err := strictjson.Unmarshal([]byte(sent), &more); err != nil {
			return err
		}
		event.Tool = withMCPPrefix(event.Tool)
		if more.MCP.Server != "" { // the name alone may be shortened, and does not say where the server's ends
			event.Tool = call.MCPPrefix + more.MCP.Server + "__" + more.MCP.Tool
		}
	}
	return nameCall(event)
}

// nameCall makes up the id that Gemini CLI does not send, from what the events before and after
// a call have in common. The text of a write is not, since Picket or the person may change it.
func nameCall(event *hook.Event) error {
	constant := event.Input
	if event.Tool == writeTool || event.Tool == editTool {
		constant = text(event.Input, "file_path")
	}
	identity, err := strictjson.Marshal([]any{event.Session, event.Tool, constant})
	sum := sha256.Sum256(identity)
	event.ID = fmt.Sprintf("%x", sum[:8])
	return err
}

// variables is an environment.
type variables map[string]string

func variablesOf(pairs []string) variables { return home.Variables(pairs) }

// reply is what the hook prints.
type reply struct {
	Decision string    `json:"decision,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Message  string    `json:"systemMessage,omitempty"` // for the person alone
	Specific *specific `json:"hookSpecificOutput,omitzero"`
}

type specific struct {
	Context  string `json:"additionalContext,omitempty"`
	Input    any    `json:"tool_input,omitzero"`
	TailCall any    `json:"tailToolCallRequest,omitzero"`
}

// translate takes a [*hook.Reply] or nil.
func translate(answer any) any {
	common, ok := answer.(*hook.Reply)
	if !ok {
		return nil
	}
	own := reply{Reason: common.Reason, Message: common.Message}
	if common.Decision != "" {
		own.Decision = "deny"
	}
	detail := common.Specific
	if detail == nil {
		return own
	}
	own.Decision = detail.Permission
	own.Reason = detail.Reason
	if detail.Permission == "ask" { // the dialog does not show the reason
		own.Message = strings.TrimSpace(detail.Reason + "\n" + common.Message)
	}
	if detail.Context != "" || detail.Input != nil || detail.Output != nil {
		own.Specific = &specific{Context: detail.Context, Input: detail.Input, TailCall: detail.Output}
	}
	return own
}
