package guard

import (
	"picket/internal/agent/pi"
	"picket/internal/base/disk"
	"picket/internal/core/action"
	"picket/internal/core/call"
)

// opOf decodes a call that is made in env.
func opOf(c Call, env action.Env) call.Op {
	use := call.Use{Tool: call.Tool{Name: c.Tool.Name, Overridden: c.Tool.Overridden}, Input: c.Input}
	origin := call.Origin{Cwd: env.Cwd, Home: env.Home, Vars: env.Vars, Exists: disk.Exists}
	op := pi.Codec{}.Decode(use, origin).Op
	if command, ok := op.(call.Shell); ok && c.Origin != nil {
		command.Interactive = c.Origin.Typed
		return command
	}
	return op
}
