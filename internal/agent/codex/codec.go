package codex

import (
	"path"
	"slices"
	"strings"

	"picket/internal/agent"
	"picket/internal/core/call"
)

const (
	imageTool = "view_image"
	// noteTool ends the name of the tool that adds a note to Codex's memory, in notesFolder there.
	noteTool    = "add_ad_hoc_note"
	notesFolder = "extensions/ad_hoc/notes"
)

// proseTools carry text for a person or for another model, and touch nothing that it mentions.
var proseTools = strings.Fields("update_plan request_user_input create_goal update_goal tool_search")

type codec struct{}

// Decode implements [call.Codec]. Only MCP adds tools to Codex, so all others are its own.
func (codec) Decode(use call.Use, origin call.Origin) call.Call {
	use.Tool.BuiltIn = !agent.IsMCP(use.Tool)
	switch name := use.Tool.Name; {
	case name == "Bash":
		use = agent.Translate(use, agent.Bash, "command")
	case name == imageTool:
		use = agent.Translate(use, agent.Read, "path")
	case use.Tool.BuiltIn && strings.HasSuffix(name, noteTool):
		use = asWrite(use, origin)
	case slices.Contains(proseTools, name):
		return call.Call{Tool: use.Tool, Args: use.Input, Op: call.Other{}}
	case name != agent.Patch:
		return agent.Guess(use)
	}
	decoded := agent.Decode(use, origin, resolve)
	if command, ok := decoded.Op.(call.Shell); ok {
		command.Interactive = true // what write_stdin types reaches no hook
		decoded.Op = command
	}
	return decoded
}

// asWrite makes a new note the write that it is, so that it counts as a change to the agent's memory.
func asWrite(use call.Use, origin call.Origin) call.Use {
	args, _ := use.Input.(map[string]any)
	name, _ := args["filename"].(string)
	use.Tool.Name = agent.Write
	use.Input = map[string]any{"path": path.Join(usualNotes(origin.Home), name), "content": args["note"]}
	return use
}

// usualNotes stands for the folder of any note that the tool adds, since the call does not name it.
func usualNotes(home string) string { return path.Join(home, ".codex", "memories", notesFolder) }

// Encode implements [call.Codec].
func (codec) Encode(use call.Use, op call.Op) any { return agent.Encode(use, op) }

// resolve reads a path as Codex does: ".." is taken before any symlink, and ~ is an ordinary name.
func resolve(_, name string, origin call.Origin) call.Path {
	if path.IsAbs(name) {
		return call.Path{path.Clean(name)}
	}
	return call.Path{path.Join(origin.Cwd, name)}
}
