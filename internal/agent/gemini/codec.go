package gemini

import (
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"picket/internal/agent"
	"picket/internal/base/lazy"
	"picket/internal/core/call"
)

// The tools that the adapter treats apart.
const (
	shellTool = "run_shell_command"
	readTool  = "read_file"
	writeTool = "write_file"
	editTool  = "replace"
	grepTool  = "grep_search"
	fetchTool = "web_fetch"
)

// proseTools carry text for a person or for another model, and touch nothing that it mentions.
var proseTools = []string{
	"invoke_agent", "complete_task", "activate_skill", "ask_user", "write_todos", "update_topic", "google_web_search",
	"enter_plan_mode", "exit_plan_mode", "get_internal_docs", "tracker_create_task", "tracker_update_task",
}

// aliasOf returns a tool's name in policies, and Gemini CLI's name for its main argument.
func aliasOf(name string) (tool, argument string) {
	switch name {
	case shellTool:
		return agent.Bash, "command"
	case readTool:
		return agent.Read, "file_path"
	case writeTool:
		return agent.Write, "file_path"
	case editTool:
		return agent.Edit, "file_path"
	case grepTool, "search_file_content":
		return agent.Grep, "dir_path"
	case "glob":
		return agent.Find, "dir_path"
	case "list_directory":
		return agent.List, "dir_path"
	}
	return "", ""
}

type codec struct{}

// Decode implements [call.Codec].
func (codec) Decode(use call.Use, origin call.Origin) call.Call {
	name := withMCPPrefix(use.Tool.Name)
	use.Tool.Name = name
	use.Tool.BuiltIn = !agent.IsMCP(use.Tool) && !strings.HasPrefix(name, "discovered_tool_")
	tool, argument := aliasOf(name)
	switch {
	case name == fetchTool:
		return decodeFetch(use)
	case slices.Contains(proseTools, name):
		return call.Call{Tool: use.Tool, Args: use.Input, Op: call.Other{}}
	case tool == "":
		return agent.Guess(use)
	}

	use = agent.Translate(use, tool, argument)
	if args, isObject := use.Input.(map[string]any); isObject {
		translateArguments(tool, args)
	}
	return agent.Decode(use, origin, resolve)
}

// withMCPPrefix takes the server's name to end at the first underscore. Only a hook is told where it does.
func withMCPPrefix(name string) string {
	qualified, isMCP := strings.CutPrefix(name, "mcp_")
	if !isMCP || strings.HasPrefix(name, call.MCPPrefix) {
		return name
	}
	return call.MCPPrefix + strings.Replace(qualified, "_", "__", 1)
}

func translateArguments(tool string, args map[string]any) {
	switch tool {
	case agent.Bash:
		if command, ok := args["command"].(string); ok {
			args["command"] = unwrap(command)
		}
	case agent.Edit:
		args["edits"] = []any{map[string]any{"oldText": args["old_string"], "newText": args["new_string"]}}
		delete(args, "old_string")
		delete(args, "new_string")
	case agent.Grep:
		delete(args, "glob") // Gemini CLI would ignore it
		glob, _ := args["include_pattern"].(string)
		if glob != "" && !strings.Contains(glob, "!") { // with an exclusion, the search may take in any file
			args["glob"] = glob
		}
	}
}

var address = lazy.NewRegexp(`(?i)\bhttps?://\S+`)

// decodeFetch finds the addresses in the call's prompt. A setting gives the tool a url in its place.
func decodeFetch(use call.Use) call.Call {
	args, _ := use.Input.(map[string]any)
	addresses := address.Compiled().FindAllString(text(args, "prompt"), -1)
	if direct := text(args, "url"); direct != "" {
		addresses = append([]string{direct}, addresses...)
	}
	if addresses == nil {
		return agent.Malformed(use, "an address in its prompt")
	}
	args = maps.Clone(args)
	args["url"] = addresses[0]
	use.Tool.Name = agent.Fetch
	return call.Call{Tool: use.Tool, Args: args, Op: call.Fetch{URLs: addresses}}
}

// Encode implements [call.Codec].
func (codec) Encode(use call.Use, op call.Op) any {
	edit, isEdit := op.(call.Edit)
	args, isObject := use.Input.(map[string]any)
	if !isEdit || !isObject || len(edit.Replacements) != 1 {
		return agent.Encode(use, op)
	}
	args = maps.Clone(args)
	args["old_string"] = edit.Replacements[0].Old
	args["new_string"] = edit.Replacements[0].New
	return args
}

// resolve reads a path as Gemini CLI may: it drops zero bytes and a leading @, and decodes
// what looks like a URL's escapes. ".." is taken before any symlink, and ~ is an ordinary name.
func resolve(_, name string, origin call.Origin) call.Path {
	name = strings.ReplaceAll(name, "\x00", "")
	files := call.Path{within(origin.Cwd, name)}
	if bare, hasAt := strings.CutPrefix(name, "@"); hasAt && !origin.Exists(files[0]) {
		files = append(files, within(origin.Cwd, strings.TrimLeft(bare, `/\`)))
	}
	for i := 0; i < len(files); i++ {
		decoded, err := url.PathUnescape(files[i])
		if err == nil && decoded != files[i] {
			files = append(files, path.Clean(decoded))
		}
	}
	return files
}

func within(folder, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(folder, name)
}

// text returns an argument that is a string.
func text(input any, name string) string {
	args, _ := input.(map[string]any)
	value, _ := args[name].(string)
	return value
}
