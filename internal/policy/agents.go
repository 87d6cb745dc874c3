package policy

import (
	"errors"
	"strconv"
	"strings"

	"picket/internal/core/action"
)

// AgentFiles is what must be protected of one agent, as patterns of rules.
type AgentFiles struct {
	Logins   []string // paths that no call may read
	Settings []string // paths that decide what runs in later sessions
	Commands []string // programs that change those settings
	Sessions []string // transcripts and history; every sandbox profile hides them
	Memory   []string // what the model writes down for later sessions, which take it as instructions
}

// agents is complete before main starts, so every policy of a process has the same built-in rules.
var agents []func() AgentFiles

// RegisterAgent adds an agent's files to the built-in packs and to the sandbox.
// Only an init function may call it.
func RegisterAgent(files func() AgentFiles) { agents = append(agents, files) }

// CheckAgents fails in a program that has registered none, whose policies would leave their files open.
func CheckAgents() error {
	if len(agents) == 0 {
		return errors.New("this program knows no agent's files; it must import picket/internal/agent/all")
	}
	return nil
}

// AgentSessions names the transcripts and history of every agent.
func AgentSessions() ([]*action.PathPattern, error) {
	var patterns []*action.PathPattern
	for _, files := range agents {
		for _, text := range files().Sessions {
			pattern, err := action.ParsePathPattern(text)
			if err != nil {
				return nil, err
			}
			patterns = append(patterns, pattern)
		}
	}
	return patterns, CheckAgents()
}

// withAgentFiles fills in the lines of a built-in pack that stand for the agents' patterns.
func withAgentFiles(pack string) string {
	var logins, settings, commands, memory strings.Builder
	for _, list := range agents {
		files := list()
		writeItems(&logins, files.Logins)
		writeItems(&settings, files.Settings)
		writeItems(&commands, files.Commands)
		writeItems(&memory, files.Memory)
	}
	return strings.NewReplacer(
		"  \"<agent-logins>\",\n", logins.String(),
		"  \"<agent-settings>\",\n", settings.String(),
		"  \"<agent-commands>\",\n", commands.String(),
		"  \"<agent-memory>\",\n", memory.String(),
	).Replace(pack)
}

func writeItems(list *strings.Builder, patterns []string) {
	for _, pattern := range patterns {
		list.WriteString("  " + strconv.Quote(pattern) + ",\n")
	}
}
