package codex

import "picket/internal/agent/hook"

// ShellTool implements [hook.Invoker].
func (Adapter) ShellTool() string { return "Bash" }

// Invocation implements [hook.Invoker].
func (Adapter) Invocation(started hook.Started) hook.Invocation {
	args := started.Args
	return hook.Invocation{
		Session:    started.Env["CODEX_SESSION_ID"],
		Command:    args[len(args)-1],
		Plain:      append([]string{"/usr/bin/env", "--"}, args...), // which looks the program up
		Confined:   Confined(args),
		ReadsInput: true,

		NeedsMaskedOutput: isFromScript,
	}
}
