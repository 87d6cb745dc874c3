// Package hook translates between the command hooks of Claude Code and Codex,
// and the guard. Start with [Handle]; [Refuse] answers when that cannot. It
// decides nothing, and with no objection it says nothing, so that the agent's
// own permission prompts still appear.
package hook

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/guard"
)

// The agents that have command hooks.
const (
	ClaudeCode = "claude-code"
	Codex      = "codex"
)

const (
	sessionStart  = "SessionStart"
	prompted      = "UserPromptSubmit"
	beforeCall    = "PreToolUse"
	afterCall     = "PostToolUse"
	afterFailure  = "PostToolUseFailure"
	beforeRequest = "PostToolBatch"
)

// Events lists the events that an agent must send.
func Events(agent string) []string {
	events := []string{sessionStart, prompted, beforeCall, afterCall}
	if agent == ClaudeCode {
		events = append(events, afterFailure, beforeRequest)
	}
	return events
}

// Request is one run of the hook.
type Request struct {
	Agent  string   `json:"agent"`
	Binary string   `json:"binary"` // the picket that the agent ran
	Event  string   `json:"event"`  // standard input
	Env    []string `json:"env"`
}

type toolUse struct {
	ID       string `json:"tool_use_id"`
	Tool     string `json:"tool_name"`
	Input    any    `json:"tool_input"`
	Response any    `json:"tool_response"`
}

// event is what both agents send. A subagent's has its parent's session, so the
// two share one label.
type event struct {
	toolUse
	Name    string    `json:"hook_event_name"`
	Session string    `json:"session_id"`
	Cwd     string    `json:"cwd"`
	Mode    string    `json:"permission_mode"`
	Source  string    `json:"source"`
	Prompt  string    `json:"prompt"`
	Batch   []toolUse `json:"tool_calls"`
}

// Reply is what the hook prints. Codex takes an unknown key as a failure.
type Reply struct {
	Decision string    `json:"decision,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Message  string    `json:"systemMessage,omitempty"` // for the person alone
	Specific *specific `json:"hookSpecificOutput,omitzero"`
}

type specific struct {
	Event      string `json:"hookEventName"`
	Permission string `json:"permissionDecision,omitempty"`
	Reason     string `json:"permissionDecisionReason,omitempty"`
	Input      any    `json:"updatedInput,omitzero"`
	Output     any    `json:"updatedToolOutput,omitzero"`
	Context    string `json:"additionalContext,omitempty"`
	HidePrompt bool   `json:"suppressOriginalPrompt,omitzero"`
}

func block(reason string) *Reply { return &Reply{Decision: "block", Reason: reason} }

func deny(reason string) *Reply {
	return &Reply{Specific: &specific{Event: beforeCall, Permission: "deny", Reason: reason}}
}

func readEvent(text string) (e event, err error) {
	if err = strictjson.Unmarshal([]byte(text), &e); err == nil && e.Name == "" {
		err = errors.New("it has no hook_event_name")
	}
	if err != nil {
		return e, hint.Errorf("the hook event is not readable: %w", err).With("send one JSON object, as the agent does")
	}
	return e, nil
}

// exchange is one event in its session.
type exchange struct {
	event
	agent   string
	env     map[string]string
	session *guard.Session
}

// Handle decides an event. A nil reply is no objection. An error must go to [Refuse].
func Handle(g *guard.Guard, request Request) (*Reply, error) {
	e, err := readEvent(request.Event)
	if err != nil {
		return nil, err
	}
	if !filepath.IsAbs(e.Cwd) {
		return nil, hint.Errorf("the event's cwd %q is not an absolute path", e.Cwd).With("send the full path")
	}
	env := make(map[string]string, len(request.Env))
	for _, pair := range request.Env {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	x := exchange{event: e, agent: request.Agent, env: env}
	piAgent := g.Dirs.PiAgent(func(name string) string { return env[name] })
	opening := guard.Opening{Agent: x.agent, Session: e.Session, Cwd: e.Cwd, PiAgent: piAgent, Env: env}
	if x.session, err = g.Resume(opening, guard.Adapter{Codec: codec{x.agent}}, e.Name == sessionStart && e.Source == "resume"); err != nil {
		return nil, err
	}
	reply, err := x.answer(request.Binary)
	if err != nil {
		return nil, err
	}
	return x.withNotices(reply), nil
}

func (x exchange) answer(binary string) (*Reply, error) {
	if x.Name == afterCall || x.Name == afterFailure {
		if _, err := x.session.Done(guard.Result{Call: x.ID, Tool: x.Tool, Failed: x.Name == afterFailure}); err != nil {
			return nil, err
		}
	}
	if refusal := x.halt(); refusal != nil {
		return refusal, nil
	}
	switch x.Name {
	case sessionStart:
		return nil, x.catchFailures(binary)
	case prompted:
		return x.admitPrompt()
	case beforeCall:
		return x.decide()
	case afterCall:
		return x.admitResult()
	case afterFailure:
		return nil, nil
	case beforeRequest:
		return x.admitBatch()
	}
	if x.Tool != "" && x.Name != "PermissionRequest" && x.Name != "PermissionDenied" {
		return nil, hint.Errorf("the event %q holds a call, and Picket does not know it", x.Name).
			With("upgrade Picket, and run `picket init`")
	}
	return nil, nil
}

func (x exchange) decide() (*Reply, error) {
	if x.Tool == "" {
		return nil, hint.Errorf("the event has no tool_name").With("send the event as the agent does")
	}
	request := x.request(x.toolUse)
	request.Asking = guard.AskDelegated
	// In this mode Claude Code drops a hook's ask if the call touches a path that it would itself ask about.
	if x.agent == Codex || x.Mode == "bypassPermissions" {
		request.Asking = guard.AskHeld
	}
	decision, err := x.session.Decide(request)
	if err != nil {
		return nil, err
	}
	answer := &specific{Event: beforeCall, Input: decision.Input}
	switch {
	case decision.Outcome == guard.Ask:
		answer.Permission, answer.Reason = "ask", decision.Question.Title+"\n"+decision.Question.Text
	case decision.Outcome != guard.Run:
		return deny(decision.Reason), nil
	case answer.Input == nil:
		return nil, nil
	case x.agent == Codex:
		// Codex takes new arguments only so. In Claude Code it would skip the agent's own prompt.
		answer.Permission = "allow"
	}
	return &Reply{Specific: answer}, nil
}

// Refuse stops an event that could not be decided, in the form that the agent
// obeys. If it returns nil, the form is exit status 2 with the cause on standard error.
func Refuse(agent, text string, cause error) *Reply {
	e, err := readEvent(text)
	if err != nil {
		return nil
	}
	why := hint.Text(cause)
	switch e.Name {
	case beforeCall:
		return deny(fmt.Sprintf("Picket could not judge this call, so it did not run: %s. Tell the user, who can run `picket doctor`, or `picket uninstall` to switch Picket off.", why))
	case afterCall:
		return withhold(agent, e.toolUse, fmt.Sprintf("[Picket withheld this result, since it could not be admitted: %s. The tool has run.]", why))
	case prompted:
		return dropPrompt(agent, fmt.Sprintf("Picket could not admit this prompt, so it was not sent: %s. `picket uninstall` switches Picket off.", why))
	case beforeRequest:
		return block(fmt.Sprintf("Picket could not admit the results, so they were not sent: %s.", why))
	}
	return nil
}
