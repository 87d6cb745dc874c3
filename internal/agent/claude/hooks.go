package claude

import (
	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/guard"
)

// Answer implements [agent.Hooked].
func (a Adapter) Answer(g *guard.Guard, request agent.HookRequest) (any, error) {
	return hook.Answer(a, g, request)
}

// Refuse implements [agent.Hooked].
func (a Adapter) Refuse(event string, cause error) any { return hook.Refuse(a, event, cause) }

// DropPrompt implements [hook.Dialect].
func (Adapter) DropPrompt(reason string) *hook.Reply {
	reply := hook.Block(reason)
	reply.Specific = &hook.Specific{Event: hook.Prompted, HidePrompt: true}
	return reply
}

// Asking implements [hook.Dialect].
func (a Adapter) Asking(event hook.Event) guard.Asking {
	// In this mode Claude Code drops a hook's ask if the call touches a path that it would itself ask about.
	if event.Mode == "bypassPermissions" {
		return guard.AskHeld
	}
	return a.Abilities().Asking
}

// Rewrite implements [hook.Dialect]. To add "allow" would skip Claude Code's own prompt.
func (Adapter) Rewrite(input any) *hook.Reply {
	return &hook.Reply{Specific: &hook.Specific{Event: hook.BeforeCall, Input: input}}
}
