// Package gemini adapts Gemini CLI, through its command hooks. Start with [Adapter].
package gemini

import (
	"cmp"
	"os"
	"path/filepath"

	"picket/internal/agent"
	"picket/internal/agent/setup"
	"picket/internal/core/call"
	"picket/internal/guard"
	"picket/internal/policy"
)

// ID names Gemini CLI in commands and in the journal.
const ID = "gemini"

const (
	folderName = ".gemini"
	// homeVariable names the folder that holds the user's .gemini.
	homeVariable = "GEMINI_CLI_HOME"
)

// Adapter is Gemini CLI.
type Adapter struct{}

var _ agent.Hooked = Adapter{}

// Info implements [agent.Adapter].
func (Adapter) Info() agent.Info {
	return agent.Info{
		ID:             ID,
		Name:           "Gemini CLI",
		Program:        "gemini",
		Launcher:       "picket gemini",
		ModelVariables: []string{"GEMINI_CLI_IN_SHELL"},
	}
}

// Abilities implements [agent.Adapter].
func (Adapter) Abilities() agent.Abilities {
	return agent.Abilities{
		Asking:          guard.AskDelegated,
		RewritesInput:   true,
		ReplacesResults: agent.Some, // not the error of a tool that throws one
		ShowsEveryCall:  true,
		Confines:        true,
	}
}

// Files implements [agent.Adapter].
func (Adapter) Files() agent.Files {
	const folder = "{~,$GEMINI_CLI_HOME}/.gemini"
	return agent.Files{
		Logins: []string{folder + "/{oauth_creds,gemini-credentials,mcp-oauth-tokens,a2a-oauth-tokens}.json"},
		Settings: []string{
			"{.,**,~,$GEMINI_CLI_HOME}/.gemini/{settings.json,.env,extensions/**,policies/**}",
			folder + "/trustedFolders.json",
		},
		Commands: []string{
			"gemini mcp {add,remove}",
			"gemini {extension,extensions} {install,link,uninstall,enable,disable,update}",
			"gemini {hook,hooks} migrate",
		},
		Sessions: []string{folder + "/{tmp,history}"},
		Memory:   []string{folder + "/tmp/*/memory/**"},
	}
}

// Codec implements [agent.Adapter].
func (Adapter) Codec(string) call.Codec { return codec{} }

// Folder implements [agent.Adapter].
func (Adapter) Folder(where policy.Where) string {
	home := cmp.Or(os.Getenv(homeVariable), where.Dirs.User)
	return setup.Absolute(where.Cwd, filepath.Join(home, folderName))
}

// EntryFile implements [agent.Adapter].
func (a Adapter) EntryFile(where policy.Where, project bool) string {
	if project {
		return settingsIn(where.Project)
	}
	return filepath.Join(a.Folder(where), "settings.json")
}

func settingsIn(project string) string { return filepath.Join(project, folderName, "settings.json") }
