package claude

import (
	"fmt"

	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/policy/wire"
)

// leaveWire gives a command the variables that it would have without the wire, which is not meant for it.
func leaveWire(env map[string]string) {
	if link, _, ok := wire.Parse(env[BaseURLVariable]); ok {
		env[BaseURLVariable] = link.Upstream
	}
	if wire.IsCertificateFile(env[certificateVariable]) {
		delete(env, certificateVariable)
	}
}

// leaveWireScript is [leaveWire] for the script that runs before each command.
func (a Adapter) leaveWireScript(x hook.Exchange) string {
	wiring := a.RunningWiring(x)
	if wiring.BaseURL == "" {
		return ""
	}
	script := "export " + BaseURLVariable + "=" + setup.Quote(wiring.Upstream) + "\n"
	if wiring.Upstream == defaultBaseURL {
		script = "unset " + BaseURLVariable + "\n"
	}
	if file := x.Env[certificateVariable]; wire.IsCertificateFile(file) { // a sandbox may have set its own
		script += fmt.Sprintf("[ \"${%[1]s-}\" != %[2]s ] || unset %[1]s\n", certificateVariable, setup.Quote(file))
	}
	return script
}
