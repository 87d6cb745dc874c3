// Package claude adapts Claude Code, through its command hooks. Start with [Adapter].
package claude

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"picket/internal/agent"
	"picket/internal/agent/claude/claudeshell"
	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/core/call"
	"picket/internal/guard"
	"picket/internal/policy"
)

// ID names Claude Code in commands and in the journal.
const ID = claudeshell.ID

// Adapter is Claude Code.
type Adapter struct{}

var _ agent.Hooked = Adapter{}

// Info implements [agent.Adapter].
func (Adapter) Info() agent.Info {
	return agent.Info{
		ID:             ID,
		Name:           "Claude Code",
		Program:        "claude",
		Launcher:       "picket claude",
		ModelVariables: []string{"CLAUDE_CODE_CHILD_SESSION"},
	}
}

// Abilities implements [agent.Adapter].
func (Adapter) Abilities() agent.Abilities {
	return agent.Abilities{
		Asking:          guard.AskDelegated,
		RewritesInput:   true,
		ReportsForks:    true,
		ReplacesResults: agent.Some, // not those of calls that fail
		ShowsEveryCall:  true,
		Confines:        true,
	}
}

// Files implements [agent.Adapter].
func (Adapter) Files() agent.Files {
	const folder = "{~/.claude,$CLAUDE_CONFIG_DIR}"
	return agent.Files{
		Logins: []string{folder + "/.credentials.json"},
		Settings: []string{
			"{.,**,~}/.claude/{settings.json,settings.local.json,hooks/**,plugins/**}",
			"$CLAUDE_CONFIG_DIR/{settings.json,hooks/**,plugins/**}",
			"{~,$CLAUDE_CONFIG_DIR}/.claude.json",
			folder + "/history.jsonl", // which says what commands the person has typed
		},
		Commands: []string{
			"claude mcp {add*,remove}",
			"claude plugin {install,uninstall,enable,disable}",
			"claude config {set,add,remove}",
		},
		Sessions: []string{folder + "/{projects,history.jsonl,file-history,session-env}"},
		Memory:   []string{folder + "/{projects/*/memory,agent-memory}/**", ".claude/agent-memory{,-local}/**"},
	}
}

// Codec implements [agent.Adapter].
func (Adapter) Codec(string) call.Codec { return codec{} }

// Folder implements [agent.Adapter].
func (Adapter) Folder(where policy.Where) string {
	return cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(where.Dirs.User, ".claude"))
}

// EntryFile implements [agent.Adapter]. A project's is the one that is not shared,
// since the command holds a path of this machine.
func (a Adapter) EntryFile(where policy.Where, project bool) string {
	if project {
		return filepath.Join(where.Project, ".claude", "settings.local.json")
	}
	return setup.Absolute(where.Cwd, filepath.Join(a.Folder(where), "settings.json"))
}

// Hooks is what init registers.
func (Adapter) Hooks() setup.Hooks {
	events := []string{
		hook.SessionStart, hook.Prompted, hook.BeforeCall, hook.AfterCall, hook.AfterFailure, hook.BeforeRequest,
	}
	return setup.Hooks{Agent: ID, Events: events, Handler: hook.Handler()}
}

// Connect implements [agent.Adapter]. Claude Code runs a command once, however many of its files name it.
func (a Adapter) Connect(plan *setup.Plan, where policy.Where, project bool) error {
	hooks := a.Hooks()
	hooks.ShowsStatus = !project || !a.hasStatusLine(where) // a project's would hide the others
	return hooks.Connect(plan, a.EntryFile(where, project))
}

func (a Adapter) hasStatusLine(where policy.Where) bool {
	setsOne := func(path string) bool { return readObject(path)["statusLine"] != nil }
	return slices.ContainsFunc(a.settingsFiles(where), setsOne)
}

// settingsFiles lists all that Claude Code may read here.
func (a Adapter) settingsFiles(where policy.Where) []string {
	paths := append(slices.Clone(managedSettings), a.EntryFile(where, false))
	for _, folder := range []string{where.Project, where.Cwd} {
		for _, name := range []string{"settings.json", "settings.local.json"} {
			paths = append(paths, filepath.Join(folder, ".claude", name))
		}
	}
	return paths
}

// Disconnect implements [agent.Adapter].
func (a Adapter) Disconnect(plan *setup.Plan, path string) error {
	if err := a.planWire(plan, path, agent.Detour{}); err != nil {
		return err
	}
	if err := a.disconnectPrefix(plan, path); err != nil {
		return err
	}
	return a.Hooks().Disconnect(plan, path)
}
