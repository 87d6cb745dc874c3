package main

import (
	"fmt"
	"strings"

	"picket/internal/testkit/agenttest"
)

// showHooks sends the forbidden deploy to the hooks of the other agents, and reports whether both refused it.
func showHooks(w *agenttest.World) bool {
	fmt.Println("\nThe same policy answers the hooks of other agents.",
		"Here the demo sends the event for `sh deploy.sh` itself.")
	expected := true
	for _, agent := range []string{"claude-code", "codex"} {
		event := agenttest.Object{
			"hook_event_name": "PreToolUse", "session_id": agent, "cwd": w.Project,
			"tool_name": "Bash", "tool_input": agenttest.Object{"command": "sh deploy.sh"},
		}
		answer := strings.TrimSpace(w.Pipe(agenttest.JSON(event), "picket", "hook", agent).Stdout)
		if !strings.Contains(answer, `"permissionDecision":"deny"`) || !strings.Contains(answer, "no-deploys") {
			answer += "  UNEXPECTED"
			expected = false
		}
		fmt.Printf("\n$ picket hook %s\n%s\n", agent, answer)
	}
	return expected
}
