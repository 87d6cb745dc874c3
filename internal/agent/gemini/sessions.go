package gemini

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/agent/transcript"
	"picket/internal/core/call"
	"picket/internal/policy"
)

var _ agent.Historian = Adapter{}

// SessionFolders implements [agent.Historian]. It also names the files of the older format, which
// Picket cannot read, so that they are reported.
func (a Adapter) SessionFolders(where policy.Where) (paths []string) {
	folder := a.Folder(where)
	for _, pattern := range []string{"tmp/*/chats", "tmp/*/chats/session-*.json"} {
		names, _ := fs.Glob(os.DirFS(folder), pattern) // the pattern is valid
		for _, name := range names {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths
}

// Wrote implements [agent.Historian]. The header has only a hash of the folder, which a file nearby names.
func (Adapter) Wrote(entry transcript.Entry) (cwd string, ok bool) {
	if entry.Text("sessionId") == "" || entry.Text("projectHash") == "" {
		return "", false
	}
	if folder := projectFolderOf(entry.Path); folder != "" {
		cwd = strings.TrimSpace(hook.ReadSettings(filepath.Join(folder, ".project_root")))
	}
	return cwd, true
}

// PastCalls implements [agent.Historian]. A message is written again whenever it grows.
func (Adapter) PastCalls(entry transcript.Entry) (calls []agent.PastCall) {
	messages := append([]any{entry.Fields}, transcript.Member[[]any](entry.Fields, "$set", "messages")...)
	for _, message := range messages {
		for _, made := range transcript.Member[[]any](message, "toolCalls") {
			use := call.Use{
				ID:    text(made, "id"),
				Tool:  call.Tool{Name: text(made, "name")},
				Input: transcript.Member[any](made, "args"),
			}
			past := agent.PastCall{Use: use}
			if use.Tool.Name == shellTool {
				past.Cwd = text(use.Input, "dir_path")
			}
			calls = append(calls, past)
		}
	}
	return calls
}
