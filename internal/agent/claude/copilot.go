package claude

import (
	"picket/internal/agent"
	"picket/internal/core/call"
)

// Copilot CLI runs a project's Claude Code hooks too. It sends Claude Code's names for
// its tools, but its own for their arguments.

func isCopilots(known alias, args map[string]any) bool {
	_, hasOwnName := args[known.argument]
	return known.argument == "file_path" && !hasOwnName && args["path"] != nil
}

// fromCopilot gives the arguments of view, create and edit their names in policies.
func fromCopilot(use call.Use, tool string) call.Use {
	use = agent.Translate(use, tool, "path")
	args, _ := use.Input.(map[string]any)
	switch {
	case tool == agent.Write && args["file_text"] != nil:
		args["content"] = args["file_text"]
		delete(args, "file_text")
	case tool == agent.Edit && args["old_str"] != nil:
		args["edits"] = []any{map[string]any{"oldText": args["old_str"], "newText": args["new_str"]}}
		delete(args, "old_str")
		delete(args, "new_str")
	}
	return use
}
