package gemini

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/agent/transcript"
	"picket/internal/base/disk"
	"picket/internal/core/call"
	"picket/internal/policy"
)

var _ agent.Historian = Adapter{}

// SessionFolders implements [agent.Historian]. It also names the files of the older format,
// since not every .json file in a folder is a session.
func (a Adapter) SessionFolders(where policy.Where) (paths []string) {
	folder := a.Folder(where)
	for _, pattern := range []string{"tmp/*/chats", "tmp/*/chats/session-*.json"} {
		names, _ := fs.Glob(os.DirFS(folder), pattern) // the pattern is valid
		for _, name := range names {
			path := filepath.Join(folder, name)
			isConverted := disk.Exists(path + "l") // as when it is resumed
			if !isConverted {
				paths = append(paths, path)
			}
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
	for _, message := range messagesOf(entry) {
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

// messagesOf returns those of an entry. In the older format, one entry holds all.
func messagesOf(entry transcript.Entry) []any {
	return slices.Concat(
		[]any{entry.Fields},
		transcript.Member[[]any](entry.Fields, "messages"),
		transcript.Member[[]any](entry.Fields, "$set", "messages"),
	)
}
