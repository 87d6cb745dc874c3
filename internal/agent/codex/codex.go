// Package codex adapts the Codex CLI, through its command hooks. Start with [Adapter].
package codex

import (
	"cmp"
	"os"
	"path/filepath"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/core/call"
	"picket/internal/guard"
	"picket/internal/policy"
)

// ID names Codex in commands and in the journal.
const ID = "codex"

// Adapter is Codex.
type Adapter struct{}

var _ agent.Hooked = Adapter{}

// Info implements [agent.Adapter].
func (Adapter) Info() agent.Info {
	return agent.Info{
		ID:             ID,
		Name:           "Codex",
		Program:        "codex",
		Launcher:       "picket codex",
		ModelVariables: []string{"CODEX_THREAD_ID", "CODEX_TOOL_CALL_ID"},
	}
}

// Abilities implements [agent.Adapter].
func (Adapter) Abilities() agent.Abilities {
	return agent.Abilities{
		Asking:          guard.AskHeld, // it takes a hook's ask for a failure
		RewritesInput:   true,
		ReportsForks:    true,
		Confines:        true,
		ReplacesResults: agent.Some, // not the output of a command that is still running
	}
}

// Files implements [agent.Adapter].
func (Adapter) Files() agent.Files {
	const folder = "{~/.codex,$CODEX_HOME}"
	return agent.Files{
		Logins:   []string{folder + "/auth.json"},
		Settings: []string{"{.codex,~/.codex,$CODEX_HOME}/{config.toml,environments.toml,hooks.json,rules/**}"},
		Commands: []string{"codex mcp {add*,remove}"},
		Sessions: []string{folder + "/{sessions,archived_sessions,history.jsonl,thread_history*,state_*,logs_*}"},
		Memory:   []string{folder + "/memories{,_v2}/**"},
	}
}

// Codec implements [agent.Adapter].
func (Adapter) Codec(string) call.Codec { return codec{} }

// Folder implements [agent.Adapter].
func (Adapter) Folder(where policy.Where) string {
	// Codex trusts a hook by its path, in which it resolves links only if the variable is set.
	chosen := os.Getenv("CODEX_HOME")
	if resolved, err := filepath.EvalSymlinks(chosen); err == nil && chosen != "" {
		return resolved
	}
	return cmp.Or(chosen, filepath.Join(where.Dirs.User, ".codex"))
}

// EntryFile implements [agent.Adapter].
func (a Adapter) EntryFile(where policy.Where, project bool) string {
	if project {
		return hooksIn(where.Project)
	}
	return setup.Absolute(where.Cwd, filepath.Join(a.Folder(where), "hooks.json"))
}

func hooksIn(project string) string { return filepath.Join(project, ".codex", "hooks.json") }

// Hooks is what init registers.
func (Adapter) Hooks() setup.Hooks {
	events := []string{hook.SessionStart, hook.Prompted, hook.BeforeCall, hook.AfterCall}
	return setup.Hooks{Agent: ID, Events: events, Handler: hook.Handler(), RejectsByteOrderMark: true}
}

// Connect implements [agent.Adapter]. It leaves one registration, since Codex would
// run both the user's and a project's, and only one of them could spend an approval.
func (a Adapter) Connect(plan *setup.Plan, where policy.Where, project bool) error {
	user := a.EntryFile(where, false)
	everywhere, _ := a.Hooks().Registrations(user) // a file that cannot be read connects nothing
	if project && everywhere != nil {
		plan.Note("Codex is already connected for every project, in " + user + ".")
		return nil
	}
	plan.Note("Codex is not guarded until you trust the hooks: start it, and type /hooks.")
	if project {
		return a.Hooks().Connect(plan, a.EntryFile(where, true))
	}
	for _, path := range plan.Tracked() {
		folder := filepath.Dir(filepath.Dir(path))
		isProjects := path == hooksIn(folder) && path != user && folder != where.Dirs.User
		if !isProjects {
			continue
		}
		if err := a.Disconnect(plan, path); err != nil {
			return err
		}
		plan.Untrack(path)
	}
	return a.Hooks().Connect(plan, user)
}

// Disconnect implements [agent.Adapter].
func (a Adapter) Disconnect(plan *setup.Plan, path string) error {
	if filepath.Base(path) == "hooks.json" {
		if err := disconnectSandbox(plan, filepath.Dir(path)); err != nil {
			return err
		}
		if err := disconnectWire(plan, filepath.Join(filepath.Dir(path), "config.toml")); err != nil {
			return err
		}
	}
	return a.Hooks().Disconnect(plan, path)
}
