package guard

import (
	"slices"

	"picket/internal/base/display"
	"picket/internal/confine/withhold"
	"picket/internal/guard/state"
)

// modelKeys are nearly always set for the agent itself, and nobody expects a command to get them.
var modelKeys = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN", "CLAUDE_CODE_MESSAGING_TOKEN",
	"CLAUDE_CODE_OAUTH_TOKEN", "CODEX_API_KEY", "GEMINI_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY",
}

// WithheldNotices is that part of [Session.Brief], for an agent that takes no brief.
func (s *Session) WithheldNotices() []string {
	now, err := s.Label()
	if err != nil {
		return nil // the next call reports it
	}
	return s.noticesOfWithheld(s.briefOnSandbox(s.Policy(), now).withheld)
}

// noticesOfWithheld names those of the variables that no session has named to the person yet.
func (s *Session) noticesOfWithheld(withheld []string) []string {
	if s.parent != "" {
		return nil // a subagent has no person
	}
	// Each answer to the agent comes through here, so the store is asked only once about a name.
	var names []string
	for _, name := range withheld {
		_, isNamed := s.namedVariables.LoadOrStore(name, true)
		if !isNamed && !slices.Contains(modelKeys, name) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	// If the store fails, the worst is that the next session names them again.
	_ = state.NamedVariables.Update(s.guard.Store, "", func(named []string) ([]string, bool) {
		names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(named, name) })
		return append(named, names...), len(names) > 0
	})
	if len(names) == 0 {
		return nil
	}
	return []string{display.Line(withhold.Notice(names))}
}
