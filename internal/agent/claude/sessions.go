package claude

import (
	"path/filepath"

	"picket/internal/agent"
	"picket/internal/agent/transcript"
	"picket/internal/core/call"
	"picket/internal/policy"
)

var _ agent.Historian = Adapter{}

// SessionFolders implements [agent.Historian]. Subagents' sessions lie in it too.
func (a Adapter) SessionFolders(where policy.Where) []string {
	return agent.Existing(filepath.Join(a.Folder(where), "projects"))
}

// Wrote implements [agent.Historian]. A session has no header: most entries name it, and the rest a message in it.
func (Adapter) Wrote(entry transcript.Entry) (cwd string, ok bool) {
	refersToSession := entry.Text("sessionId")+entry.Text("leafUuid")+entry.Text("messageId") != ""
	return entry.Text("cwd"), refersToSession && entry.Text("type") != ""
}

// PastCalls implements [agent.Historian].
func (Adapter) PastCalls(entry transcript.Entry) (calls []agent.PastCall) {
	if entry.Text("type") != "assistant" {
		return nil // the record of a request repeats earlier calls
	}
	for _, block := range transcript.Member[[]any](entry.Fields, "message", "content") {
		if transcript.Member[string](block, "type") != "tool_use" {
			continue
		}
		use := call.Use{
			Tool:  call.Tool{Name: transcript.Member[string](block, "name")},
			Input: transcript.Member[any](block, "input"),
		}
		calls = append(calls, agent.PastCall{Use: use, Cwd: entry.Text("cwd"), Stamp: entry.Text("uuid")})
	}
	return calls
}
