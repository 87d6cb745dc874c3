package agent

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"picket/internal/core/call"
)

// One policy serves all agents, so rules know a tool by one name. That is Pi's,
// or for a tool that Pi lacks, the name that it has in the agent it comes from.

// The tools that have a meaning in policies.
const (
	Bash       = "bash"
	PowerShell = "powershell"
	Read       = "read"
	Write      = "write"
	Edit       = "edit"
	Grep       = "grep"
	Find       = "find"
	List       = "ls"
	Patch      = "apply_patch"
	Fetch      = "WebFetch"
)

// mainArguments holds, for each of those tools, the argument that says what a call does.
var mainArguments = map[string]string{
	Bash: "command", PowerShell: "command", Patch: "command", Fetch: "url",
	Read: "path", Write: "path", Edit: "path", Grep: "path", Find: "path", List: "path",
}

// Resolver returns the files that an agent may take a tool's path argument for.
type Resolver func(tool, name string, origin call.Origin) call.Path

// Translate gives an agent's own tool its name in policies. The argument is what
// the agent calls the main one. The result's arguments are a copy.
func Translate(use call.Use, tool, argument string) call.Use {
	use.Tool.Name = tool
	sent, isObject := use.Input.(map[string]any)
	if !isObject {
		return use
	}
	args := maps.Clone(sent)
	delete(args, argument)
	delete(args, mainArguments[tool]) // the agent would ignore it
	if value, present := sent[argument]; present {
		args[mainArguments[tool]] = value
	}
	use.Input = args
	return use
}

// IsKnown reports whether a tool's name has a meaning in policies.
func IsKnown(tool string) bool { return mainArguments[tool] != "" }

// Decode reads a call under the names of policies. The caller sets [call.Tool.BuiltIn].
func Decode(use call.Use, origin call.Origin, resolve Resolver) call.Call {
	tool := use.Tool.Name
	if !IsKnown(tool) {
		return Guess(use)
	}
	args, isObject := use.Input.(map[string]any)
	main := args[mainArguments[tool]]
	text, isText := main.(string)
	hasDefault := isSearch(tool) && (isObject || use.Input == nil)

	switch {
	case isText, main == nil && hasDefault:
		return call.Call{Tool: use.Tool, Args: use.Input, Op: opOf(tool, text, args, origin, resolve)}
	case use.Tool.BuiltIn:
		return Malformed(use, mainArguments[tool])
	}
	return Guess(use)
}

func isSearch(tool string) bool { return tool == Grep || tool == Find || tool == List }

// opOf decodes a known tool's call, given the text of its main argument.
func opOf(tool, text string, args map[string]any, origin call.Origin, resolve Resolver) call.Op {
	switch tool {
	case Bash:
		return call.Shell{Command: text}
	case PowerShell:
		return call.Shell{Command: text, Language: call.PowerShell}
	case Patch:
		return call.Patch{Text: text, Dir: origin.Cwd}
	case Fetch:
		return call.Fetch{URLs: []string{text}}
	}
	file := resolve(tool, text, origin)
	switch tool {
	case Read:
		return call.Read{Path: file}
	case Write:
		content, _ := args["content"].(string)
		return call.Write{Path: file, Content: content}
	case Edit:
		return call.Edit{Path: file, Replacements: replacements(args["edits"])}
	}
	search := call.Search{Path: file, NamesOnly: tool != Grep}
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

// Encode is [call.Codec.Encode] for texts that have the names of policies.
func Encode(use call.Use, op call.Op) any {
	args, ok := use.Input.(map[string]any)
	if !ok {
		return use.Input
	}
	args = maps.Clone(args)
	switch op := op.(type) {
	case call.Write:
		if _, isText := args["content"].(string); isText { // or a placeholder in it would go unseen
			args["content"] = op.Content
		}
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

// Malformed is the call of a built-in tool that lacks an argument.
func Malformed(use call.Use, argument string) call.Call {
	problem := fmt.Sprintf("the %s call has no text as %s", use.Tool.Name, argument)
	return call.Call{Tool: use.Tool, Args: use.Input, Op: call.Other{Guess: use.Input, Malformed: problem}}
}

// Guess is the call of a tool that is known only by its name and arguments.
func Guess(use call.Use) call.Call {
	mayWrite := !use.Tool.ReadOnly && soundsLikeWriting(use.Tool.Name)
	return call.Call{Tool: use.Tool, Args: use.Input, Op: call.Other{Guess: use.Input, MayWrite: mayWrite}}
}

var writingVerbs = strings.Fields(`write edit create update append insert replace patch save put touch mkdir
	move rename copy delete remove download export overwrite modify`)

func soundsLikeWriting(tool string) bool {
	if qualified, isMCP := strings.CutPrefix(tool, call.MCPPrefix); isMCP {
		_, tool, _ = strings.Cut(qualified, "__") // the server's name says nothing of one tool
	}
	var spaced strings.Builder
	previous := ' '
	for _, r := range tool {
		if unicode.IsLower(previous) && unicode.IsUpper(r) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	words := strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(writingVerbs, word) })
}

// IsMCP reports whether an MCP server provides the tool.
func IsMCP(tool call.Tool) bool { return tool.Source() == call.MCP }

// Absolute resolves a path by its text, so that ".." is taken before any symlink.
// A leading ~ is the home folder.
func Absolute(name string, origin call.Origin) string {
	switch {
	case name == "~" || strings.HasPrefix(name, "~/"):
		return path.Join(origin.Home, name[1:])
	case path.IsAbs(name):
		return path.Clean(name)
	}
	return path.Join(origin.Cwd, name)
}
