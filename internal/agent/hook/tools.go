package hook

import (
	"maps"
	"strings"

	"picket/internal/agent/pi"
	"picket/internal/base/hint"
	"picket/internal/core/rule"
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

func (x exchange) call(use toolUse) (guard.Call, error) {
	call := guard.Call{ID: use.ID, Tool: rule.Tool{Name: use.Tool}, Input: use.Input, Origin: x.origin}
	if use.Tool == "" {
		return call, hint.Errorf("the event has no tool_name").With("send the event as the agent does")
	}
	tool, known := piToolOf(use)
	if !known {
		return call, nil
	}
	args, isObject := use.Input.(map[string]any)
	if _, isText := args[tool.from].(string); !isObject || !isText && (!tool.optional || args[tool.from] != nil) {
		return call, hint.Errorf("the %s call has no text as %s", use.Tool, tool.from).With("upgrade Picket, if the agent has changed")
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
	call.Tool.Name, call.Input = tool.name, args
	return call, nil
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
