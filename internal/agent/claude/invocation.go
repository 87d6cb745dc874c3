package claude

import (
	"maps"
	"path/filepath"
	"strings"

	"picket/internal/agent/hook"
)

// ShellTool implements [hook.Invoker].
func (Adapter) ShellTool() string { return "Bash" }

// Invocation implements [hook.Invoker].
func (Adapter) Invocation(started hook.Started) hook.Invocation {
	// Its socket is hidden, so the model need not hear that it was withheld.
	delete(started.Env, "CLAUDE_CODE_MESSAGING_TOKEN")
	leaveWire(started.Env)
	script := ReadScript(started.Args[0])
	shell := Shell(started.Env["SHELL"])
	session := started.Env["CLAUDE_CODE_SESSION_ID"]
	maps.Copy(started.Env, script.Exported)
	return hook.Invocation{
		Session:      session,
		Command:      script.Command,
		Plain:        []string{shell, "-c", script.Text},
		Confined:     []string{shell, "-c", script.Confined()},
		AfterFailure: AfterFailure,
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
