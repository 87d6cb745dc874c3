package pi

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"picket/internal/agent/transcript"
	"picket/internal/base/strictjson"
	"picket/internal/core/call"
	"picket/internal/policy"
)

// SessionFolders implements [agent.Historian]: the usual one in Pi's agent folder,
// and any that its settings or its variable name.
func (Adapter) SessionFolders(where policy.Where) []string {
	var settings struct {
		SessionDir string `json:"sessionDir"`
	}
	// Settings that Pi cannot read name no folder either.
	if data, err := os.ReadFile(filepath.Join(where.PiAgent, "settings.json")); err == nil {
		_ = strictjson.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &settings)
	}
	named := []string{
		filepath.Join(where.PiAgent, "sessions"), settings.SessionDir, os.Getenv("PI_CODING_AGENT_SESSION_DIR"),
	}
	var folders []string
	for _, folder := range named {
		if rest, ok := strings.CutPrefix(folder, "~/"); ok {
			folder = filepath.Join(where.Dirs.User, rest)
		}
		if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// SessionStart implements [agent.Historian].
func (Adapter) SessionStart(entry transcript.Entry) (cwd string, ok bool) {
	if entry.Fields["type"] != "session" {
		return "", false
	}
	return member[string](entry.Fields, "cwd"), true
}

// PastCalls implements [agent.Historian]. Pi keeps nested calls with their parent's
// result, and those whose arguments it dropped are left out.
func (Adapter) PastCalls(entry transcript.Entry) (calls []call.Use, stamp string) {
	add := func(made any) {
		if input := member[map[string]any](made, "arguments"); input != nil {
			calls = append(calls, call.Use{Tool: call.Tool{Name: member[string](made, "name")}, Input: input})
		}
	}
	message := entry.Fields["message"]
	for _, block := range member[[]any](message, "content") {
		if member[string](block, "type") == "toolCall" {
			add(block)
		}
	}
	for _, nested := range member[[]any](member[any](message, "nestedCalls"), "calls") {
		add(nested)
	}
	id := member[string](entry.Fields, "id")
	if id == "" {
		return calls, ""
	}
	return calls, id + " " + member[string](entry.Fields, "timestamp")
}

// member returns what an object holds under a name, or the zero value.
func member[T any](object any, name string) T {
	fields, _ := object.(map[string]any)
	value, _ := fields[name].(T)
	return value
}
