package prefix

import (
	"path/filepath"
	"strings"

	"picket/internal/agent/claude"
	"picket/internal/agent/codex"
	"picket/internal/confine/handoff/shim"
	"picket/internal/policy/wire"
)

// invocation is what differs between the agents' ways to start a command.
type invocation struct {
	session  string
	command  string   // as the hook was told it
	plain    []string // runs it as the agent would
	confined []string // runs it in the sandbox
	// readsInput says that the agent can type into the command.
	readsInput bool
	// failed is the reply once the confined command has failed.
	failed func(status int) shim.Reply
}

func (h *host) invocationOf(args []string, env map[string]string) invocation {
	if h.agentID == codex.ID {
		return invocation{
			session:    env["CODEX_SESSION_ID"],
			command:    args[len(args)-1],
			plain:      append([]string{"/usr/bin/env", "--"}, args...), // which looks the program up
			confined:   codex.Confined(args),
			readsInput: true,
			failed:     func(status int) shim.Reply { return shim.Reply{Status: status} },
		}
	}
	delete(env, "CLAUDE_CODE_MESSAGING_TOKEN")                      // its socket is hidden, so the model need not hear that it was withheld
	if link, _, ok := wire.Parse(env[claude.BaseURLVariable]); ok { // the wire is out of the sandbox's reach
		env[claude.BaseURLVariable] = link.Upstream
	}
	script := claude.ReadScript(args[0])
	shell := Shell(env["SHELL"])
	return invocation{
		session:  env["CLAUDE_CODE_SESSION_ID"],
		command:  script.Command,
		plain:    []string{shell, "-c", script.Text},
		confined: []string{shell, "-c", script.Confined()},
		failed:   func(status int) shim.Reply { return shim.Reply{Data: claude.AfterFailure(status, h.binary)} },
	}
}

// Shell is the one that Claude Code wrote a script for, given the value of SHELL.
func Shell(chosen string) string {
	name := filepath.Base(chosen)
	if strings.Contains(name, "bash") || strings.Contains(name, "zsh") {
		return chosen
	}
	return "/bin/bash"
}
