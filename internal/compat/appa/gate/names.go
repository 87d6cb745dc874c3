package gate

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"picket/internal/compat/appa/flow"
	"picket/internal/core/call"
	"picket/internal/guard"
)

// appaTool maps Pi's name of a tool as pi-openappa does.
func appaTool(name string) string {
	switch name {
	case controlTool:
		return flow.ControlTool
	case "bash", "read", "edit", "write", "grep":
		name = strings.ToUpper(name[:1]) + name[1:]
	case "find":
		name = "Glob"
	case "ls":
		name = "LS"
	case "powershell":
		name = "PowerShell"
	}
	if id, valid := flow.CanonicalID(name); valid && id != flow.ControlTool {
		return id
	}
	return "host/pi/" + strconv.QuoteToASCII(name) // no rule can name it, but the wildcard covers it
}

// spellPath shows selectors the path of one of Pi's file tools, without a leading @
// as pi-openappa does. A selector on file_path was written for Claude Code, whose
// paths are absolute. A value sent as file_path is hidden, since the tool ignores it.
func (s *Session) spellPath(tool string, arguments map[string]any) map[string][]string {
	fileTools := []string{"read", "edit", "write", "grep", "find", "ls"}
	if !slices.ContainsFunc(fileTools, func(name string) bool { return appaTool(name) == tool }) {
		return nil
	}
	sent, ok := arguments["path"].(string)
	if !ok {
		return map[string][]string{"file_path": nil}
	}
	typed := strings.TrimPrefix(sent, "@")
	spellings := append(s.resolve(sent), path.Clean(typed))
	if !strings.Contains(typed, "..") {
		spellings = append(spellings, typed)
	}
	return map[string][]string{"path": {typed}, "file_path": spellings}
}

// resolve returns what a path means to the session's agent.
func (s *Session) resolve(name string) []string {
	use := call.Use{Tool: call.Tool{Name: "ls"}, Input: map[string]any{"path": name}}
	listing, _ := s.session.Decode(guard.Request{Use: use}).Op.(call.Search)
	return listing.Path
}
