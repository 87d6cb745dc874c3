// Package pi adapts the Pi coding agent. Start with [Codec].
package pi

import (
	"fmt"
	"maps"

	"picket/internal/core/call"
)

// PatchTool is Codex's tool for changing files. Its argument "command" is the patch.
const PatchTool = "apply_patch"

// fetchTool is Claude Code's tool for reading a web page.
const fetchTool = "WebFetch"

// Codec reads calls under Pi's tool and argument names, and under those of
// Codex and Claude Code for a tool that Pi lacks.
type Codec struct{}

// mainArgument is the argument that says what a known tool does.
type mainArgument struct {
	name     string
	optional bool
}

var mainArguments = map[string]mainArgument{
	"bash":       {name: "command"},
	"powershell": {name: "command"},
	"read":       {name: "path"},
	"write":      {name: "path"},
	"edit":       {name: "path"},
	"grep":       {name: "path", optional: true},
	"find":       {name: "path", optional: true},
	"ls":         {name: "path", optional: true},
	PatchTool:    {name: "command"},
	fetchTool:    {name: "url"},
}

// Decode implements [call.Codec].
func (Codec) Decode(use call.Use, origin call.Origin) call.Call {
	decoded := call.Call{Tool: use.Tool, Args: use.Input}
	main, known := mainArguments[use.Tool.Name]
	isOwn := known && !use.Tool.Overridden
	decoded.Tool.BuiltIn = isOwn && use.Tool.Name != fetchTool

	args, _ := use.Input.(map[string]any)
	text, isText := args[main.name].(string)
	isLeftOut := main.optional && args[main.name] == nil
	switch {
	case known && (isText || isLeftOut):
		decoded.Op = opOf(use.Tool.Name, text, args, origin)
	case isOwn:
		problem := fmt.Sprintf("the %s call has no text as %s", use.Tool.Name, main.name)
		decoded.Op = call.Other{Guess: use.Input, Malformed: problem}
	default:
		decoded.Op = call.Other{Guess: use.Input}
	}
	return decoded
}

// opOf decodes a known tool's call, given the text of its main argument.
func opOf(tool, text string, args map[string]any, origin call.Origin) call.Op {
	switch tool {
	case "bash":
		return call.Shell{Command: text}
	case "powershell":
		return call.Shell{Command: text, Language: call.PowerShell}
	case PatchTool:
		return call.Patch{Text: text, Dir: origin.Cwd}
	case fetchTool:
		return call.Fetch{URLs: []string{text}}
	}
	file := ToolPath(text, origin)
	switch tool {
	case "read":
		return call.Read{Path: call.Path{readFallback(file, origin.Exists)}}
	case "write":
		content, _ := args["content"].(string)
		return call.Write{Path: call.Path{file}, Content: content}
	case "edit":
		return call.Edit{Path: call.Path{file}, Replacements: replacements(args["edits"])}
	}
	search := call.Search{Path: call.Path{file}, NamesOnly: tool != "grep"}
	if glob, ok := args["glob"].(string); ok && glob != "" {
		search.Globs = []string{glob}
	}
	return search
}

// replacements returns none unless every edit is one.
func replacements(edits any) []call.Replacement {
	list, _ := edits.([]any)
	var all []call.Replacement
	for _, element := range list {
		edit, _ := element.(map[string]any)
		oldText, hasOld := edit["oldText"].(string)
		newText, hasNew := edit["newText"].(string)
		if !hasOld || !hasNew {
			return nil
		}
		all = append(all, call.Replacement{Old: oldText, New: newText})
	}
	return all
}

// Encode implements [call.Codec].
func (Codec) Encode(use call.Use, op call.Op) any {
	args, ok := use.Input.(map[string]any)
	if !ok {
		return use.Input
	}
	args = maps.Clone(args)
	switch op := op.(type) {
	case call.Write:
		args["content"] = op.Content
	case call.Patch:
		args["command"] = op.Text
	case call.Edit:
		var edits []any
		for _, r := range op.Replacements {
			edits = append(edits, map[string]any{"oldText": r.Old, "newText": r.New})
		}
		if edits != nil {
			args["edits"] = edits
		}
	}
	return args
}
