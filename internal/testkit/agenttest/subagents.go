package agenttest

import "path/filepath"

// InstallSubagents adds the pinned pi-subagents to Pi's packages.
func (w *World) InstallSubagents() {
	w.t.Helper()
	w.SetSetting("packages", []string{filepath.Join(w.modules, "pi-subagents")})
	config := filepath.Join(w.AgentDir, "extensions", "subagent", "config.json")
	w.WriteFile(config, JSON(Object{"toolActivation": "eager"}))
}

// Foreground is a call that runs a subagent in Pi's own process, and waits.
// Script the subagent with [ByTask].
func Foreground(task string) Call { return subagent(task, false) }

// Background is a call that starts a subagent in a process of its own. Follow
// it with [AwaitBackground], so that the process does not outlive the world.
func Background(task string) Call { return subagent(task, true) }

// AwaitBackground is a call that returns when all background subagents are done.
func AwaitBackground() Call { return Call{Tool: "bg_wait", Args: Object{"all": true}} }

func subagent(task string, background bool) Call {
	return Call{Tool: "subagent", Args: Object{"agent": "delegate", "task": task, "async": background}}
}
