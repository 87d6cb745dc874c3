// Package action works out what a call does: which programs it runs, which
// paths it reads, writes or deletes, and which hosts it connects to.
//
// Start with [Analyze]. Rules match its result with [RunPattern], [PathPattern]
// and [HostPattern]. What programs do with their arguments is in programs.txt.
//
// The package runs nothing and decides nothing. It sees the machine only
// through the [Env] that it is given, its work is linear in the input, and what
// it cannot work out carries a trait that says so.
package action

import (
	"fmt"
	"strings"
)

// Kind is the sort of thing that an action does.
type Kind string

// The kinds of action.
const (
	Run     Kind = "run"
	Read    Kind = "read"
	Write   Kind = "write"
	Delete  Kind = "delete"
	Connect Kind = "connect"
)

// Span is a range of bytes in a shell command. It is empty for other tools.
type Span struct{ Start, End int }

// Action is one thing that a call does. In Argv, Path and Host, "…" stands for
// text that is known only once the command runs.
//
// The actions of one call share a cache of the file system, so match them from
// one goroutine.
type Action struct {
	Kind Kind `json:"kind"`
	// Argv is the program's name and its arguments, less the options that come before a subcommand.
	Argv []string `json:"argv,omitempty"`
	// Path is the real target: absolute, after ".." and symlinks.
	Path   string `json:"path,omitempty"`
	Host   string `json:"host,omitempty"`
	Traits Traits `json:"traits,omitzero"`
	// Note says why a command could not be analysed.
	Note string `json:"note,omitempty"`
	// Dir is the folder in which a program runs.
	Dir string `json:"-"`
	// Span is the part of the command that causes the action.
	Span Span `json:"-"`

	command *command
	target  *target
}

// Env is the session in which a call is made.
type Env struct {
	// Cwd, Home and Project are absolute paths.
	Cwd, Home, Project string
	// Vars holds the session's variables. One that is missing is unknown, not empty.
	Vars map[string]string
	// Places holds the paths that a pattern can name as <NAME>.
	Places map[string][]string
	// Files is required; [Disk] is the real one.
	Files Files
	// FoldCase says that names which differ only in case are the same file.
	FoldCase bool
	// Typed says that the model can type into a command later, so its standard input is unknown.
	Typed bool
}

// Bounds on the work that one call can cause.
const (
	maxCommand = 1 << 20 // bytes
	maxDepth   = 200     // of nested statements, wrappers and code
	maxFields  = 10_000  // from one word, and for one program
	maxActions = 25_000  // after half of them nothing is expanded any more
	maxStates  = 8       // told apart after a branch
	maxPath    = 4096    // bytes; the kernel takes no more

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
func Analyze(tool string, input map[string]any, env Env) []Action {
	text := func(key string) string {
		s, _ := input[key].(string)
		return s
	}
	a := &analyzer{places: &places{Env: env}}
	switch tool {
	case "bash":
		a.bash(text("command"))
	case "powershell":
		a.span = Span{0, len(text("command"))}
		a.giveUp(Unparsed, "PowerShell is not parsed")
	case "read":
		a.toolFile(Read, a.readFallback(a.ToolPath(text("path"))), 0, "")
	case "write", "edit":
		a.toolFile(Write, a.ToolPath(text("path")), 0, "")
	case PatchTool:
		a.work = baseWork + workPerByte*len(text("command"))
		a.codexPatch(text("command"), a.Cwd, Span{})
	case "WebFetch":
		a.connect(webHost(text("url")), Inbound|Web, Span{})
	case "grep":
		for _, filter := range nameFilters([]string{text("glob")}) {
			a.toolFile(Read, a.ToolPath(text("path")), Recursive, filter)
		}
	}
	return a.actions
}

// Specific reports whether the action's own fields say all that it does, so
// that consent to it can be carried over to an equal one.
func (a Action) Specific() bool {
	const open = Unresolved | DownloadedCode | DestructiveSQL | Unparsed | OverLimit | Oversize
	return a.Traits&open == 0 && !strings.Contains(a.String()+a.Dir, "…")
}

// String describes the action in a few words, such as "read /etc/hosts".
func (a Action) String() string {
	if a.Kind == Run && a.Note != "" {
		return "run (" + a.Note + ")"
	}
	return fmt.Sprintf("%s %s%s%s", a.Kind, quoteAll(a.Argv), a.Path, a.Host)
}
