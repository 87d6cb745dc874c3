package hook

import (
	"errors"
	"iter"
	"os"

	"picket/internal/agent/transcript"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
)

// The events.
const (
	SessionStart  = "SessionStart"
	Prompted      = "UserPromptSubmit"
	BeforeCall    = "PreToolUse"
	AfterCall     = "PostToolUse"
	AfterFailure  = "PostToolUseFailure"
	BeforeRequest = "PostToolBatch"
)

// ToolUse is a call, and its result once it has one.
type ToolUse struct {
	ID       string `json:"tool_use_id"`
	Tool     string `json:"tool_name"`
	Input    any    `json:"tool_input"`
	Response any    `json:"tool_response"`
}

// Event is what an agent sends. A subagent's has its parent's session, so the
// two share one label.
type Event struct {
	ToolUse
	Name       string    `json:"hook_event_name"`
	Session    string    `json:"session_id"`
	Cwd        string    `json:"cwd"`
	Transcript string    `json:"transcript_path"`
	Mode       string    `json:"permission_mode"`
	Source     string    `json:"source"`
	Prompt     string    `json:"prompt"`
	Error      string    `json:"error"` // the result of a call that failed
	Batch      []ToolUse `json:"tool_calls"`
	Remote     bool      `json:"tool_target_is_remote"` // another program starts the agent's commands
	Original   string    `json:"original_request_name"` // the tool whose result this call stands in for
	FromPrefix bool      `json:"-"`                     // see [Join]

	// A [Translator] sets these.
	CallFolder string   `json:"-"` // where the call runs, if not in Cwd
	Folders    []string `json:"-"` // those that the person added to the project
	StartsFork bool     `json:"-"` // though its source does not say so
}

// Entries yields what can be read of the session's file.
func (e Event) Entries() iter.Seq[transcript.Entry] {
	return func(yield func(transcript.Entry) bool) {
		file, err := os.Open(e.Transcript)
		if err != nil {
			return
		}
		defer file.Close()
		text, err := transcript.Unpack(e.Transcript, file)
		if err != nil {
			return
		}
		for entry, err := range transcript.Read(text) {
			if err != nil || !yield(entry) {
				return
			}
		}
	}
}

func readEvent(text string) (Event, error) {
	var event Event
	err := strictjson.Unmarshal([]byte(text), &event)
	if err == nil && event.Name == "" {
		err = errors.New("it has no hook_event_name")
	}
	if err != nil {
		return event, hint.Errorf("the hook event is not readable: %w", err).
			With("send one JSON object, as the agent does")
	}
	return event, nil
}

// Reply is what the hook prints. An agent may take an unknown key as a failure.
type Reply struct {
	Decision   string    `json:"decision,omitempty"`
	Reason     string    `json:"reason,omitempty"`
	Continue   *bool     `json:"continue,omitzero"`
	StopReason string    `json:"stopReason,omitempty"`
	Message    string    `json:"systemMessage,omitempty"` // for the person alone
	Specific   *Specific `json:"hookSpecificOutput,omitzero"`
}

// Specific is the part of a reply that depends on the event.
type Specific struct {
	Event      string `json:"hookEventName"`
	Permission string `json:"permissionDecision,omitempty"`
	Reason     string `json:"permissionDecisionReason,omitempty"`
	Input      any    `json:"updatedInput,omitzero"`
	Output     any    `json:"updatedToolOutput,omitzero"`
	Context    string `json:"additionalContext,omitempty"`
	HidePrompt bool   `json:"suppressOriginalPrompt,omitzero"`
}

// Block stops what an event is about.
func Block(reason string) *Reply { return &Reply{Decision: "block", Reason: reason} }

func deny(reason string) *Reply {
	return &Reply{Specific: &Specific{Event: BeforeCall, Permission: "deny", Reason: reason}}
}

// orNil keeps a nil reply from becoming an interface that is not nil.
func orNil(reply *Reply) any {
	if reply == nil {
		return nil
	}
	return reply
}
