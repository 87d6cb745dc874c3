package claude

import (
	"bytes"
	"os"
	"slices"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/policy"
)

// Probe implements [agent.Adapter].
func (a Adapter) Probe(trial agent.Trial) []agent.Check {
	checks := hook.Probe{Adapter: a, Hooks: a.Hooks(), Runs: a.runsHooks}.Checks(trial.Where)
	return trial.WithSandbox(checks, a.checkSandbox)
}

// Gaps implements [agent.Adapter].
func (Adapter) Gaps() []string {
	return []string{
		"A project whose settings set disableAllHooks, unless you start with `picket claude`: no hook runs.",
		"claude --bare and --safe-mode: no hook runs.",
		"A settings file with a value that Claude Code rejects: it skips all of that file, Picket's hooks included.",
		"Secrets: the session file keeps a dropped prompt, and a value that Write had put back.",
		"Secrets: what Claude Code attaches by itself, such as CLAUDE.md, is redacted only on the wire.",
		"Secrets: a secret in a failed result that cannot be replaced stops the turn, " +
			"and stays in the conversation.",
	}
}

var managedSettings = []string{
	"/etc/claude-code/managed-settings.json",
	"/Library/Application Support/ClaudeCode/managed-settings.json",
}

// runsHooks reads every file of settings, since any of them can silence the hooks of another.
func (a Adapter) runsHooks(where policy.Where, _ string, _ []setup.Registration, _ bool) error {
	for _, path := range a.settingsFiles(where) {
		if err := leavesHooksOn(path); err != nil {
			return err
		}
	}
	return nil
}

// leavesHooksOn looks for a setting that silences the hooks, or leads them elsewhere.
func leavesHooksOn(path string) error {
	data, _ := os.ReadFile(path) // what cannot be read sets nothing
	var settings map[string]any
	err := strictjson.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &settings)
	// Claude Code also reads UTF-16, in which the key has a zero after each letter.
	if err != nil && bytes.Contains(bytes.ReplaceAll(data, []byte{0}, nil), []byte("disableAllHooks")) {
		return hint.Errorf("%s may disable all hooks, and is not plain JSON", path).
			With("take disableAllHooks out of it")
	}
	if settings["disableAllHooks"] == true {
		return hint.Errorf("%s sets disableAllHooks, so Claude Code runs unguarded here", path).
			With("take that key out")
	}
	env, _ := settings["env"].(map[string]any)
	for _, name := range policyVariables {
		if value, ok := env[name]; ok && value != os.Getenv(name) {
			return hint.Errorf("%s sets %s, which can send Claude Code's hook to another policy", path, name).
				With("take it out of env")
		}
	}
	if settings["allowManagedHooksOnly"] == true && slices.Contains(managedSettings, path) {
		return hint.Errorf("%s sets allowManagedHooksOnly, so Claude Code runs unguarded", path).
			With("have its owner add Picket's hooks there")
	}
	return nil
}
