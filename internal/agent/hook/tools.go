package hook

import (
	"maps"
	"strings"

	"picket/internal/agent/pi"
	"picket/internal/core/call"
	"picket/internal/guard"
)

// One policy serves all agents, so a call is judged under Pi's names.
type piTool struct {
	name     string
	from, to string // the argument that says what the call does, in the agent's word and Pi's
	optional bool
}

func piToolOf(use toolUse) (piTool, bool) {
	switch use.Tool {
	case "Monitor":
		if args, _ := use.Input.(map[string]any); args["command"] == nil {
			break
		}
		fallthrough
	case "Bash":
		return piTool{name: "bash", from: "command", to: "command"}, true
	case "PowerShell":
		return piTool{name: "powershell", from: "command", to: "command"}, true
	case pi.PatchTool:
		return piTool{name: use.Tool, from: "command", to: "command"}, true
	case "Read":
		return piTool{name: "read", from: "file_path", to: "path"}, true
	case "view_image":
		return piTool{name: "read", from: "path", to: "path"}, true
	case "Write":
		return piTool{name: "write", from: "file_path", to: "path"}, true
	case "Edit", "MultiEdit":
		return piTool{name: "edit", from: "file_path", to: "path"}, true
	case "NotebookEdit":
		return piTool{name: "edit", from: "notebook_path", to: "path"}, true
	case "Grep":
		return piTool{name: "grep", from: "path", to: "path", optional: true}, true
	case "Glob":
		return piTool{name: "find", from: "path", to: "path", optional: true}, true
	}
	return piTool{}, false
}

func (x exchange) request(use toolUse) guard.Request {
	return guard.Request{Use: call.Use{ID: use.ID, Tool: call.Tool{Name: use.Tool}, Input: use.Input}, Cwd: x.Cwd, Env: x.env}
}

type codec struct{ agent string }

// Decode implements [call.Codec].
func (c codec) Decode(use call.Use, origin call.Origin) call.Call {
	decoded := pi.Codec{}.Decode(underPiNames(use), origin)
	if command, ok := decoded.Op.(call.Shell); ok {
		command.Interactive = c.agent == Codex
		decoded.Op = command
	}
	return decoded
}

// Encode implements [call.Codec].
func (codec) Encode(use call.Use, op call.Op) any {
	return agentInput(toolUse{Tool: use.Tool.Name, Input: use.Input}, pi.Codec{}.Encode(underPiNames(use), op))
}

func underPiNames(sent call.Use) call.Use {
	use := toolUse{Tool: sent.Tool.Name, Input: sent.Input}
	tool, known := piToolOf(use)
	if !known {
		return sent
	}
	sent.Tool.Name = tool.name
	args, isObject := use.Input.(map[string]any)
	if !isObject {
		return sent
	}
	args = maps.Clone(args)
	rename(args, tool.from, tool.to)
	switch use.Tool {
	case "Edit":
		args["edits"] = []any{map[string]any{"oldText": args["old_string"], "newText": args["new_string"]}}
		delete(args, "old_string")
		delete(args, "new_string")
	case "Grep":
		// Claude Code takes a list where Pi takes one glob.
		if glob, _ := args["glob"].(string); strings.Contains(glob, "!") {
			delete(args, "glob")
		} else if list := strings.Fields(glob); len(list) > 1 || strings.Contains(glob, ",") && !strings.Contains(glob, "{") {
			args["glob"] = "{" + strings.Join(list, ",") + "}"
		}
	}
	sent.Input = args
	return sent
}

// agentInput turns restored arguments back into the agent's.
func agentInput(use toolUse, restored any) any {
	args, isObject := restored.(map[string]any)
	tool, known := piToolOf(use)
	if !isObject || !known {
		return restored
	}
	rename(args, tool.to, tool.from)
	if edits, _ := args["edits"].([]any); use.Tool == "Edit" && len(edits) == 1 {
		edit, _ := edits[0].(map[string]any)
		args["old_string"], args["new_string"] = edit["oldText"], edit["newText"]
		delete(args, "edits")
	}
	return args
}

func rename(args map[string]any, from, to string) {
	if value, present := args[from]; present {
		delete(args, from)
		args[to] = value
	}
}
