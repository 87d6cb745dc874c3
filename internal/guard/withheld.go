package guard

import (
	"slices"

	"picket/internal/base/display"
	"picket/internal/confine/withhold"
	"picket/internal/guard/state"
)

// modelKeys are nearly always set for the agent itself, and nobody expects a command to get them.
var modelKeys = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_OAUTH_TOKEN", "GEMINI_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY",
}

// noticeOfWithheld names those of the variables that no session has named to the person yet. It may be empty.
func (s *Session) noticeOfWithheld(withheld []string) string {
	if s.parent != "" {
		return "" // a subagent has no person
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
		return ""
	}
	// If the store fails, the worst is that the next session names them again.
	_ = state.NamedVariables.Update(s.guard.Store, "", func(named []string) ([]string, bool) {
		names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(named, name) })
		return append(named, names...), len(names) > 0
	})
	if len(names) == 0 {
		return ""
	}
	return display.Line(withhold.Notice(names))
}
