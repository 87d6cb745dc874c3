package gemini

import (
	"testing"

	"picket/internal/agent/hook"
)

func TestOnlyTheListOfToolsGivesHints(t *testing.T) {
	const tool = "mcp__my_work__look"
	for prompt, want := range map[string]bool{
		"- mcp_my_work_look\n\nThat is all.":                      true,
		"- mcp_my_work_look\n- read_file\n\nThat is all.":         false,
		"- mcp_other_look\n\nThat is all.\n- mcp_my_work_look":    false,
		"No tools are currently available.\n\n- mcp_my_work_look": false,
	} {
		hints := hook.Hints{}
		addListed(hints, prompt)
		if hints[tool] != want {
			t.Errorf("got %v for %q", hints, prompt)
		}
	}
}
