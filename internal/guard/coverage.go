package guard

import "picket/internal/policy"

// NotCovered lists what Picket does not protect under a policy.
func NotCovered(current *policy.Policy) []string {
	gaps := []string{
		"Code that already runs with your rights: other extensions, MCP servers, and whatever an allowed command starts.",
		"PowerShell, which is not parsed: no rule on actions can see into it, so every such call asks.",
		"Commands that you type yourself with !.",
		"A Pi started without the extension (pi -ne, or a failed reload).",
	}
	if !current.FreezeArguments {
		gaps = append(gaps, "Edits that a later extension makes to a call, since governor.json switches freezing off.")
	}
	return gaps
}
