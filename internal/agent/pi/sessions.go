package pi

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"picket/internal/agent"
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
	for i, folder := range named {
		if rest, ok := strings.CutPrefix(folder, "~/"); ok {
			named[i] = filepath.Join(where.Dirs.User, rest)
		}
	}
	return agent.Existing(named...)
}

// Wrote implements [agent.Historian]. A file that has lost its header is known by its messages.
func (Adapter) Wrote(entry transcript.Entry) (cwd string, ok bool) {
	if entry.Text("type") == "session" {
		return entry.Text("cwd"), true
	}
	return "", entry.Text("type") == "message" && entry.Text("message", "role") != ""
}

// PastCalls implements [agent.Historian]. Pi keeps nested calls with their parent's
// result, and those whose arguments it dropped are left out.
func (Adapter) PastCalls(entry transcript.Entry) (calls []agent.PastCall) {
	stamp := ""
	if id := entry.Text("id"); id != "" {
		stamp = id + " " + entry.Text("timestamp")
	}
	add := func(made any) {
		if input := transcript.Member[map[string]any](made, "arguments"); input != nil {
			use := call.Use{Tool: call.Tool{Name: transcript.Member[string](made, "name")}, Input: input}
			calls = append(calls, agent.PastCall{Use: use, Stamp: stamp})
		}
	}
	for _, block := range transcript.Member[[]any](entry.Fields, "message", "content") {
		if transcript.Member[string](block, "type") == "toolCall" {
			add(block)
		}
	}
	for _, nested := range transcript.Member[[]any](entry.Fields, "message", "nestedCalls", "calls") {
		add(nested)
	}
	return calls
}
