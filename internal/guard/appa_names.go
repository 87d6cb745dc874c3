package guard

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"picket/internal/agent/pi"
	"picket/internal/compat/appa/flow"
	"picket/internal/core/call"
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

// spellPath shows selectors the path of one of Pi's file tools. Pi drops a leading @.
// A selector on file_path was written for Claude Code, whose paths are absolute.
// A value sent as file_path is hidden, since the tool ignores it.
func (s *Session) spellPath(tool string, arguments map[string]any) map[string][]string {
	if !slices.ContainsFunc([]string{"read", "edit", "write", "grep", "find", "ls"}, func(name string) bool { return appaTool(name) == tool }) {
		return nil
	}
	sent, ok := arguments["path"].(string)
	if !ok {
		return map[string][]string{"file_path": nil}
	}
	origin := call.Origin{Cwd: s.cwd, Home: cmp.Or(s.env["HOME"], s.guard.Dirs.User)}
	typed := strings.TrimPrefix(sent, "@")
	spellings := []string{pi.ToolPath(sent, origin), path.Clean(typed)}
	if !strings.Contains(typed, "..") {
		spellings = append(spellings, typed)
	}
	return map[string][]string{"path": {typed}, "file_path": spellings}
}
