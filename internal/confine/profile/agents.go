package profile

import (
	"maps"
	"path/filepath"

	"picket/internal/core/action"
)

// AgentSessions is the place, in [action.Env.Places], that lists the absolute
// paths at which agents keep their transcripts and history. Every profile hides them.
const AgentSessions = "agent-sessions"

// withAgentSessions fills that place in, unless the caller has.
func withAgentSessions(env action.Env) action.Env {
	if _, ok := env.Places[AgentSessions]; ok {
		return env
	}
	agents := []struct {
		variable, inHome string
		names            []string
	}{
		{"PI_CODING_AGENT_DIR", ".pi/agent", []string{"sessions"}},
		{"PI_CODING_AGENT_SESSION_DIR", "", []string{"."}},
		{"CLAUDE_CONFIG_DIR", ".claude", []string{"projects", "history.jsonl", "file-history"}},
		{"CODEX_HOME", ".codex", []string{"sessions", "archived_sessions", "history.jsonl"}},
	}
	var paths []string
	for _, agent := range agents {
		for _, name := range agent.names {
			if dir := env.Vars[agent.variable]; filepath.IsAbs(dir) {
				paths = append(paths, filepath.Join(dir, name))
			}
			if agent.inHome != "" {
				paths = append(paths, filepath.Join(env.Home, agent.inHome, name))
			}
		}
	}
	places := map[string][]string{AgentSessions: paths}
	maps.Copy(places, env.Places)
	env.Places = places
	return env
}
