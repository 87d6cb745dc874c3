package codex

import (
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/agent"
	"picket/internal/agent/transcript"
	"picket/internal/base/strictjson"
	"picket/internal/core/call"
	"picket/internal/core/program"
	"picket/internal/policy"
)

var _ agent.Historian = Adapter{}

// SessionFolders implements [agent.Historian].
func (a Adapter) SessionFolders(where policy.Where) []string {
	folder := a.Folder(where)
	return agent.Existing(filepath.Join(folder, "sessions"), filepath.Join(folder, "archived_sessions"))
}

// Wrote implements [agent.Historian].
func (Adapter) Wrote(entry transcript.Entry) (cwd string, ok bool) {
	switch entry.Text("type") {
	case "session_meta", "turn_context", "response_item", "event_msg":
		return entry.Text("payload", "cwd"), entry.Fields["payload"] != nil
	}
	return "", false
}

// PastCalls implements [agent.Historian]. In code mode the model's one call is a
// script, and only the events tell which calls that made.
func (Adapter) PastCalls(entry transcript.Entry) []agent.PastCall {
	payload := transcript.Member[map[string]any](entry.Fields, "payload")
	var past agent.PastCall
	switch {
	case entry.Text("type") == "response_item":
		past = requestedCall(payload)
		past.ID = text(payload, "call_id")
	case text(payload, "type") == "item_completed":
		past = completedCall(payload["item"])
		past.ID = text(payload, "item", "id")
	}
	if past.Tool.Name == "" {
		return nil
	}
	past.Stamp = past.ID
	return []agent.PastCall{past}
}

func text(object any, names ...string) string { return transcript.Member[string](object, names...) }

// isScriptTool reports whether a tool runs a script in code mode, or waits for one.
func isScriptTool(name string) bool { return name == "exec" || name == "wait" }

// requestedCall reads what the model sent.
func requestedCall(item map[string]any) agent.PastCall {
	name := text(item, "name")
	if namespace := text(item, "namespace"); strings.HasPrefix(namespace, call.MCPPrefix) {
		name = strings.TrimSuffix(namespace, "__") + "__" + name
	}
	switch kind := text(item, "type"); {
	case kind == "local_shell_call":
		return shellCall(transcript.Member[any](item, "action", "command"), text(item, "action", "working_directory"))
	case kind != "function_call" && kind != "custom_tool_call", isScriptTool(name):
		return agent.PastCall{}
	case kind == "custom_tool_call":
		return toolCall(name, map[string]any{"command": item["input"]})
	}
	var args map[string]any
	_ = strictjson.Unmarshal([]byte(text(item, "arguments")), &args) // without them the call is malformed, and asks
	switch name {
	case "exec_command":
		return shellCall(args["cmd"], text(args, "workdir"))
	case "shell", "shell_command":
		return shellCall(args["command"], text(args, "workdir"))
	case agent.Patch:
		return toolCall(name, map[string]any{"command": args["input"]})
	}
	return toolCall(name, args)
}

// completedCall reads what Codex ran.
func completedCall(item any) agent.PastCall {
	switch text(item, "type") {
	case "CommandExecution":
		folder, err := url.Parse(text(item, "cwd"))
		if err != nil {
			folder = &url.URL{}
		}
		return shellCall(transcript.Member[any](item, "command"), folder.Path)
	case "FileChange":
		patch := patchOf(transcript.Member[map[string]any](item, "changes"))
		return toolCall(agent.Patch, map[string]any{"command": patch})
	case "McpToolCall":
		name := call.MCPPrefix + text(item, "server") + "__" + text(item, "tool")
		past := toolCall(name, transcript.Member[any](item, "arguments"))
		past.Tool.ReadOnly = transcript.Member[bool](item, "readOnlyHint")
		return past
	}
	return agent.PastCall{}
}

func toolCall(name string, input any) agent.PastCall {
	return agent.PastCall{Use: call.Use{Tool: call.Tool{Name: name}, Input: input}}
}

// shellCall takes a command as text, or as a program and its arguments.
func shellCall(command any, cwd string) agent.PastCall {
	if words, isList := command.([]any); isList {
		command = commandLine(words)
	}
	past := toolCall("Bash", map[string]any{"command": command})
	past.Cwd = cwd
	return past
}

func commandLine(words []any) string {
	argv := make([]string, len(words))
	for i, word := range words {
		argv[i], _ = word.(string)
	}
	runsShell := len(argv) == 3 && strings.HasSuffix(argv[0], "sh")
	if runsShell && (argv[1] == "-c" || argv[1] == "-lc") {
		return argv[2]
	}
	return program.Quote(argv)
}

// patchOf writes a patch that touches the same files in the same way.
func patchOf(changes map[string]any) string {
	lines := []string{"*** Begin Patch"}
	for _, path := range slices.Sorted(maps.Keys(changes)) {
		switch text(changes[path], "type") {
		case "add":
			lines = append(lines, "*** Add File: "+path)
		case "delete":
			lines = append(lines, "*** Delete File: "+path)
		default:
			lines = append(lines, "*** Update File: "+path)
		}
		if moved := text(changes[path], "move_path"); moved != "" {
			lines = append(lines, "*** Move to: "+moved)
		}
	}
	return strings.Join(append(lines, "*** End Patch"), "\n")
}
