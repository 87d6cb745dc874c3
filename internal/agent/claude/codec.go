package claude

import (
	"maps"
	"strings"
	"sync"

	"picket/internal/agent"
	"picket/internal/core/call"
)

type codec struct{}

// alias is a tool's name in policies, and Claude Code's name for its main argument.
type alias struct{ tool, argument string }

var aliases = sync.OnceValue(func() map[string]alias {
	return map[string]alias{
		"Bash":         {agent.Bash, "command"},
		"PowerShell":   {agent.PowerShell, "command"},
		"Read":         {agent.Read, "file_path"},
		"Write":        {agent.Write, "file_path"},
		"Edit":         {agent.Edit, "file_path"},
		"MultiEdit":    {agent.Edit, "file_path"},
		"NotebookEdit": {agent.Edit, "notebook_path"},
		"Grep":         {agent.Grep, "path"},
		"Glob":         {agent.Find, "path"},
		"WebFetch":     {agent.Fetch, "url"},
	}
})

// Decode implements [call.Codec]. Only MCP adds tools to Claude Code, so all others are its own.
func (codec) Decode(use call.Use, origin call.Origin) call.Call {
	use.Tool.BuiltIn = !agent.IsMCP(use.Tool)
	args, _ := use.Input.(map[string]any)
	name := use.Tool.Name
	if name == "Monitor" && args["command"] != nil && args["ws"] == nil {
		name = "Bash"
	}
	known, ok := aliases()[name]
	if !ok {
		return decodeOther(use, args, origin)
	}

	if isCopilots(known, args) {
		return agent.Decode(fromCopilot(use, known.tool), origin, resolve)
	}
	use = agent.Translate(use, known.tool, known.argument)
	if copied, isObject := use.Input.(map[string]any); isObject {
		switch name {
		case "Edit":
			listEdit(copied)
		case "Grep":
			joinGlobs(copied)
		}
	}
	return agent.Decode(use, origin, resolve)
}

// listEdit makes the one replacement of Edit a list of them, as policies know it.
func listEdit(args map[string]any) {
	args["edits"] = []any{map[string]any{"oldText": args["old_string"], "newText": args["new_string"]}}
	delete(args, "old_string")
	delete(args, "new_string")
}

// joinGlobs makes one glob of Grep's list. With an exclusion in it, the search may take in any file.
func joinGlobs(args map[string]any) {
	glob, _ := args["glob"].(string)
	list := strings.Fields(glob)
	hasBareComma := strings.Contains(glob, ",") && !strings.Contains(glob, "{")
	switch {
	case strings.Contains(glob, "!"):
		delete(args, "glob")
	case len(list) > 1 || hasBareComma:
		args["glob"] = "{" + strings.Join(list, ",") + "}"
	}
}

// Encode implements [call.Codec].
func (codec) Encode(use call.Use, op call.Op) any {
	edit, isEdit := op.(call.Edit)
	args, isObject := use.Input.(map[string]any)
	isOneEdit := isEdit && use.Tool.Name == "Edit" && len(edit.Replacements) == 1
	if !isOneEdit || !isObject {
		return agent.Encode(use, op)
	}
	args = maps.Clone(args)
	args["old_string"] = edit.Replacements[0].Old
	args["new_string"] = edit.Replacements[0].New
	return args
}
