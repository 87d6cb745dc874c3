package shell

import (
	"picket/internal/core/action"
	"picket/internal/core/program"
)

// Bounds on the work that one call can cause.
const (
	maxCommand = 1 << 20 // bytes
	maxDepth   = 200     // of nested statements, wrappers and code
	maxFields  = 10_000  // from one word, and for one program
	maxActions = 25_000  // after half of them nothing is expanded any more
	maxStates  = 8       // told apart after a branch

	maxWrapperWords = 12 // that an unknown wrapper takes for itself

	// Work is counted in bytes handled. Every command may spend baseWork, and
	// workPerByte more for each of its own bytes.
	baseWork    = 8 << 20
	workPerByte = 32
	stepWork    = 64       // a statement, a word or a folder entry
	pathWork    = 16 << 10 // a filtered search, for which rules look at the disk
)

// Analyze returns the actions of a call in the order in which they happen. Tool
// and argument names are Pi's, or those of Codex and Claude Code for a tool that
// Pi lacks. Listing is not reading, so find and ls have no actions; nor has a
// tool that the package does not know.
func Analyze(tool string, input map[string]any, env action.Env) []action.Action {
	text := func(key string) string {
		s, _ := input[key].(string)
		return s
	}
	a := &analyzer{Resolver: &action.Resolver{Env: env}}
	switch tool {
	case "bash":
		a.bash(text("command"))
	case "powershell":
		a.span = program.Span{Start: 0, End: len(text("command"))}
		a.giveUp(action.Unparsed, "PowerShell is not parsed")
	case "read":
		a.toolFile(action.Read, a.readFallback(a.ToolPath(text("path"))), 0, "")
	case "write", "edit":
		a.toolFile(action.Write, a.ToolPath(text("path")), 0, "")
	case action.PatchTool:
		a.work = baseWork + workPerByte*len(text("command"))
		a.codexPatch(text("command"), a.Cwd, program.Span{})
	case "WebFetch":
		a.connect(action.WebHost(text("url")), action.Inbound|action.Web, program.Span{})
	case "grep":
		for _, filter := range nameFilters([]string{text("glob")}) {
			a.toolFile(action.Read, a.ToolPath(text("path")), action.Recursive, filter)
		}
	}
	return a.actions
}
