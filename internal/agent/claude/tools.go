package claude

import (
	"slices"

	"picket/internal/agent"
	"picket/internal/core/call"
)

// proseTools carry text for a person or for another model. A path or an address
// in them is only mentioned, and whatever follows from it is a call of its own.
var proseTools = []string{
	"Agent", "Task", "SendMessage", "Skill", "AskUserQuestion", "PushNotification", "StructuredOutput", "TodoWrite",
	"TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskStop", "TaskOutput", "EnterPlanMode", "ExitPlanMode",
	"CronCreate", "CronDelete", "CronList", "ScheduleWakeup", "ReportFindings", "ProposeGoal", "ProposeSkills",
	"ToolSearch", "WebSearch",
}

// service is where artifacts and a project's documents are kept.
const service = "https://claude.ai"

// discardCommand loses what ExitWorktree does when it is told to discard changes.
const discardCommand = "git reset --hard && git worktree remove --force ."

// decodeOther reads a tool that keeps its own name in policies.
func decodeOther(use call.Use, args map[string]any, origin call.Origin) call.Call {
	decoded := agent.Guess(use)
	switch name := use.Tool.Name; {
	case slices.Contains(proseTools, name):
		decoded.Op = call.Other{}
	case name == "Monitor":
		socket, _ := args["ws"].(map[string]any)
		address, ok := socket["url"].(string)
		hasCommand := args["command"] != nil && args["command"] != ""
		if !ok || hasCommand {
			return agent.Malformed(use, "either command or ws.url")
		}
		decoded.Op = call.Fetch{URLs: []string{address}}
	case name == "Artifact":
		decoded = decodeArtifact(use, args, origin)
		decoded.Service = service
	case name == "Projects" && args["method"] == "project_write":
		decoded.Op = call.Other{Reads: filesIn(args, origin, "local_path"), Uploads: []string{service}}
		decoded.Service = service
	case name == "ExitWorktree" && discards(args):
		decoded.Op = call.Other{Command: discardCommand}
	}
	return decoded
}

func discards(args map[string]any) bool {
	discard := args["discard_changes"]
	return args["action"] != "keep" && discard != nil && discard != false
}

func decodeArtifact(use call.Use, args map[string]any, origin call.Origin) call.Call {
	decoded := agent.Guess(use)
	switch args["action"] {
	case nil, "publish", "upload_asset":
		files := filesIn(args, origin, "file_path", "file_paths")
		if files == nil {
			return agent.Malformed(use, "file_path")
		}
		decoded.Op = call.Other{Reads: files, Uploads: []string{service}, Guess: use.Input}
	case "read":
		decoded.Op = call.Fetch{URLs: []string{service}}
	case "read_asset": // it saves the asset in out_dir
		decoded.Op = call.Other{Guess: use.Input, MayWrite: true}
	}
	return decoded
}

// filesIn resolves the arguments that hold a path, or a list of them.
func filesIn(args map[string]any, origin call.Origin, keys ...string) []call.Path {
	var files []call.Path
	for _, key := range keys {
		values, isList := args[key].([]any)
		if !isList {
			values = []any{args[key]}
		}
		for _, value := range values {
			if name, ok := value.(string); ok {
				files = append(files, resolve(agent.Read, name, origin))
			}
		}
	}
	return files
}
