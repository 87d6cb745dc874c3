package codex

import (
	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/base/strictjson"
	"picket/internal/guard"
)

// Answer implements [agent.Hooked].
func (a Adapter) Answer(g *guard.Guard, request agent.HookRequest) (any, error) {
	return hook.Answer(a, g, request)
}

// Refuse implements [agent.Hooked].
func (a Adapter) Refuse(event string, cause error) any { return hook.Refuse(a, event, cause) }

// Start implements [hook.Dialect].
func (Adapter) Start(hook.Exchange, string) error { return nil }

// Attachments implements [hook.Dialect].
func (Adapter) Attachments(hook.Exchange) []hook.Attachment { return nil }

// Notes implements [hook.Dialect]. A plan in Codex is no file, and Codex writes its memory itself.
func (Adapter) Notes(hook.Exchange) []string { return nil }

// DropPrompt implements [hook.Dialect].
func (Adapter) DropPrompt(reason string) *hook.Reply { return hook.Block(reason) }

// Asking implements [hook.Dialect].
func (a Adapter) Asking(hook.Event) guard.Asking { return a.Abilities().Asking }

// Rewrite implements [hook.Dialect]. Codex takes new arguments only together with "allow".
func (Adapter) Rewrite(input any) *hook.Reply {
	return &hook.Reply{Specific: &hook.Specific{Event: hook.BeforeCall, Permission: "allow", Input: input}}
}

// AdmitResult implements [hook.Dialect]. The model gets a block's reason in place of the result.
func (a Adapter) AdmitResult(x hook.Exchange) (*hook.Reply, error) {
	result, err := x.Admit(x.ToolUse, "")
	if err != nil {
		return nil, err
	}
	if x.Tool == imageTool { // the hook is not shown the image
		result.IsImage()
	}
	switch {
	case result.Withheld != "":
		return a.Withhold(x.ToolUse, result.Withheld), nil
	case !result.Changed:
		return nil, nil
	}
	if text, ok := result.Response.(string); ok {
		return hook.Block(text), nil
	}
	text, err := strictjson.Marshal(result.Response)
	return hook.Block(string(text)), err
}

// Withhold implements [hook.Dialect].
func (Adapter) Withhold(_ hook.ToolUse, notice string) *hook.Reply { return hook.Block(notice) }
