// Package pi adapts the Pi coding agent, through an extension that speaks to the
// daemon. Start with [Adapter].
package pi

import (
	"picket/internal/agent"
	"picket/internal/core/call"
	"picket/internal/guard"
	"picket/internal/policy"
)

// ID names Pi in commands and in the journal.
const ID = "pi"

const launcher = "picket pi"

// Adapter is Pi.
type Adapter struct{}

var _ agent.Historian = Adapter{}

// Info implements [agent.Adapter].
func (Adapter) Info() agent.Info {
	return agent.Info{ID: ID, Name: "Pi", Program: "pi", Launcher: launcher, ModelVariables: []string{"PI_SESSION_ID"}}
}

// Abilities implements [agent.Adapter].
func (Adapter) Abilities() agent.Abilities {
	return agent.Abilities{
		Asking:          guard.AskInDialog,
		RewritesInput:   true,
		ReplacesResults: agent.All,
		ShowsEveryCall:  true,
		ReportsForks:    true,
		Confines:        true,
		SignsRequests:   true,
	}
}

// Files implements [agent.Adapter].
func (Adapter) Files() agent.Files {
	const folder = "{~/.pi/agent,$PI_CODING_AGENT_DIR}"
	return agent.Files{
		Logins: []string{folder + "/*auth.json"},
		Settings: []string{
			"{.pi,**/.pi,~/.pi/agent,$PI_CODING_AGENT_DIR}/{settings.json,mcp.json,models.json,trust.json}",
			"{.pi,**/.pi,~/.pi/agent,$PI_CODING_AGENT_DIR}/{extensions,npm,git}/**",
		},
		Commands: []string{"pi {install,remove,uninstall,config}"},
		Sessions: []string{folder + "/sessions", "$PI_CODING_AGENT_SESSION_DIR"},
	}
}

// Codec implements [agent.Adapter].
func (Adapter) Codec(version string) call.Codec { return Codec{paths: pathStyleOf(version)} }

// Folder implements [agent.Adapter].
func (Adapter) Folder(where policy.Where) string { return where.PiAgent }

// Gaps implements [agent.Adapter].
func (Adapter) Gaps() []string { return nil }
