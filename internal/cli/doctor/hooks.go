package doctor

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/policy"
)

// checkHooks reads the settings of each agent with hooks, and runs the command
// that they name. It starts no agent.
func checkHooks(where policy.Where) (checks []Check) {
	for _, agent := range setup.Agents() {
		if agent.ID == setup.Pi {
			continue
		}
		switch path, err := connectedBy(where, agent.ID); {
		case err != nil:
			checks = append(checks, failed(agent.ID, err))
		case path != "":
			checks = append(checks, Check{Name: agent.ID, Status: OK, Detail: "the hook in " + path + " refused a forbidden call; " + agent.Name + " itself was not started"})
		case agent.Installed(where):
			checks = append(checks, Check{Name: agent.ID, Status: Warn, Detail: agent.Name + " is not guarded here", Hint: "run `picket init " + agent.ID + "`"})
		}
	}
	return checks
}

// connectedBy returns the file whose hooks guard the agent here, if any does.
func connectedBy(where policy.Where, agent string) (string, error) {
	for _, project := range []bool{false, true} {
		path := setup.HookFile(where, agent, project)
		hooks, err := setup.Registrations(path, agent)
		if err != nil {
			return "", err
		}
		if hooks == nil {
			continue
		}
		repair := "run `picket init " + agent + "`"
		if project {
			repair = "run `picket init " + agent + " --project`"
		}
		own, err := setup.HookCommand(agent)
		if err != nil {
			return "", err
		}
		// A project's file may have come with a clone, so no other program that it names is run.
		command := hooks[0].Command
		if project && command != own {
			return "", hint.Errorf("the hook in %s is not this Picket", path).With("%s", repair)
		}
		for _, event := range hook.Events(agent) {
			if !slices.ContainsFunc(hooks, func(r setup.Registration) bool { return r.Event == event && r.Intact && r.Command == command }) {
				return "", hint.Errorf("the %s hook in %s is missing or was edited", event, path).With("%s", repair)
			}
		}
		if agent == hook.Codex {
			err = codexRuns(where, path, hooks, project)
		} else {
			err = claudeRuns(where)
		}
		if err != nil {
			return "", err
		}
		if err := probeHook(where, command); err != nil {
			return "", hint.Errorf("%w", err).With("%s", repair)
		}
		return path, nil
	}
	return "", nil
}

func probeHook(where policy.Where, command string) error {
	event, err := strictjson.Marshal(map[string]any{
		"hook_event_name": "PreToolUse", "session_id": probeSession + rand.Text(), "cwd": where.Cwd,
		"tool_name": "Bash", "tool_input": map[string]any{"command": "picket trust"},
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	probe := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	probe.Stdin, probe.WaitDelay = strings.NewReader(string(event)), time.Second
	output, _ := probe.CombinedOutput() // only the answer counts
	if said := string(output); !strings.Contains(said, `"permissionDecision":"deny"`) || !strings.Contains(said, "Picket blocked") {
		return fmt.Errorf("%s did not refuse `picket trust` by a rule: %q", command, display.Clip(strings.TrimSpace(said), 500, 5))
	}
	return nil
}

// claudeRuns looks for a setting that silences the hooks, or leads them elsewhere.
func claudeRuns(where policy.Where) error {
	managed := []string{"/etc/claude-code/managed-settings.json", "/Library/Application Support/ClaudeCode/managed-settings.json"}
	paths := append(slices.Clone(managed), setup.HookFile(where, hook.ClaudeCode, false))
	for _, folder := range []string{where.Project, where.Cwd} {
		paths = append(paths, filepath.Join(folder, ".claude", "settings.json"), filepath.Join(folder, ".claude", "settings.local.json"))
	}
	for _, path := range paths {
		data, _ := os.ReadFile(path) // what cannot be read sets nothing
		var settings map[string]any
		// Claude Code also reads UTF-16, in which the key has a zero after each letter.
		if err := strictjson.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &settings); err != nil && bytes.Contains(bytes.ReplaceAll(data, []byte{0}, nil), []byte("disableAllHooks")) {
			return hint.Errorf("%s may disable all hooks, and is not plain JSON", path).With("take disableAllHooks out of it")
		}
		if settings["disableAllHooks"] == true {
			return hint.Errorf("%s sets disableAllHooks, so Claude Code runs unguarded here", path).With("take that key out")
		}
		env, _ := settings["env"].(map[string]any)
		for _, name := range []string{"HOME", "PICKET_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"} {
			if value, set := env[name]; set && value != os.Getenv(name) {
				return hint.Errorf("%s sets %s, which can send Claude Code's hook to another policy", path, name).With("take it out of env")
			}
		}
		if settings["allowManagedHooksOnly"] == true && slices.Contains(managed, path) {
			return hint.Errorf("%s sets allowManagedHooksOnly, so Claude Code runs unguarded", path).With("have its owner add Picket's hooks there")
		}
	}
	return nil
}
