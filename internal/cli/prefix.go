package cli

import (
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"picket/internal/agent/claude"
	"picket/internal/agent/claude/claudeshell"
	"picket/internal/agent/codex"
	"picket/internal/confine/handoff/shim"
	"picket/internal/confine/place"
	"picket/internal/core/rule"
	"picket/internal/serve/prefix"
	"picket/internal/serve/prefix/client"
)

// runPrefix does what package client has left of an agent's shell prefix. It returns the
// arguments of the command that is to run instead, which are args if this is no prefix.
func runPrefix(args []string) []string {
	switch {
	case client.InTerminal != nil:
		prefix.ExecuteInTerminal(client.InTerminal[0], client.InTerminal[1:])
	case client.HookArgs != nil:
		return client.HookArgs
	case client.Unserved != nil:
		prefix.Start(client.Unserved...)
	case client.Script == "":
	case claudeshell.InOwnSandbox():
		client.Finish(inAgentsSandbox(client.Script))
	default:
		prefix.Start(client.Script)
	}
	return args
}

// inAgentsSandbox leaves a command in Claude Code's own sandbox, from which the daemon is out of
// reach. So it cannot tell what the person has approved, and stops only what the policy forbids.
func inAgentsSandbox(script string) shim.Reply {
	c, err := newChecker("", "")
	if err != nil {
		return shim.Reply{Status: shim.Refused, Message: "Picket could not judge this command: " + err.Error()}
	}
	c.opening.Shell = place.Shell{Confines: true, Obstacle: claude.OwnSandboxIsOn}
	input := map[string]any{"command": claude.ReadScript(script).Command}
	decision, err := c.check(checkLine{Tool: "bash", Input: input})
	switch {
	case err != nil:
		return shim.Reply{Status: shim.Refused, Message: "Picket could not judge this command: " + err.Error()}
	case decision.Verdict == rule.Never:
		return shim.Reply{Status: shim.Refused, Message: strings.TrimSpace(decision.Reason)}
	}
	return shim.Reply{Data: []string{claude.Shell(os.Getenv("SHELL")), "-c", script}}
}

// prefixHostCommand is started by the shell prefix.
func prefixHostCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "prefix-host AGENT PID SOCKET",
		Hidden: true,
		Args:   cobra.ExactArgs(3),
		RunE: func(_ *cobra.Command, args []string) error {
			agent, err := strconv.Atoi(args[1])
			if err != nil {
				return err
			}
			dirs, err := findDirs()
			if err != nil {
				return err
			}
			return prefix.Host(dirs, args[0], agent, args[2])
		},
	}
}

// codexExecutorCommand is started by Codex.
func codexExecutorCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "codex-executor",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			dirs, err := findDirs()
			if err != nil {
				return err
			}
			codex.RemoveLaunchFile(dirs)
			return prefix.Execute(dirs, codex.Adapter{})
		},
	}
}
