package codex

import (
	"path/filepath"
	"strings"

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

// Origins implements [hook.Dialect]. The first line of a session's file names its origin.
func (Adapter) Origins(event hook.Event) []string {
	for header := range event.Entries() {
		if origin := header.Text("payload", "forked_from_id"); origin != "" {
			return []string{origin}
		}
		break
	}
	return nil
}

// Attachments implements [hook.Dialect].
func (Adapter) Attachments(hook.Exchange) []hook.Attachment { return nil }

// Notes implements [hook.Dialect]. A plan in Codex is no file. The model adds notes to its memory, and
// Codex writes the rest.
func (Adapter) Notes(x hook.Exchange) []string {
	folder := x.UserFolder("CODEX_HOME", ".codex")
	return []string{
		usualNotes(x.Home()),
		filepath.Join(folder, "memories", notesFolder),
		filepath.Join(folder, "memories_v2", notesFolder),
	}
}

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
	case isFromScript(x.ID) && x.WireWillRedact(result): // a block would end the script
		return nil, nil
	}
	if text, ok := result.Response.(string); ok {
		return a.Withhold(x.ToolUse, text), nil
	}
	text, err := strictjson.Marshal(result.Response)
	return a.Withhold(x.ToolUse, string(text)), err
}

// isFromScript reports whether a script made a call, in code mode.
func isFromScript(callID string) bool { return strings.HasPrefix(callID, "exec-") }

// scriptAdvice follows a result that Codex throws at a script.
const scriptAdvice = "\n[Picket changed this result, and Codex throws a changed result as an error. " +
	"The call has run, so do not repeat it. To let a script go on past such a call, add .catch(String) to it.]"

// Withhold implements [hook.Dialect]. Only a block keeps the original from a script in code mode:
// "continue": false hands it over, even beside a block, and Codex rejects every field that would replace it.
func (Adapter) Withhold(use hook.ToolUse, notice string) *hook.Reply {
	if isFromScript(use.ID) {
		notice += scriptAdvice
	}
	return hook.Block(notice)
}
