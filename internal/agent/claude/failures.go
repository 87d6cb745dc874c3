package claude

import (
	"fmt"
	"os"

	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
)

// failureTrap runs as each of Claude Code's commands ends. Only the result of a
// command that succeeds can be replaced, so one that fails with a finding in its
// output, or with output that cannot be scanned, prints its status and succeeds.
// Rewriting each command instead would defeat the agent's own permission rules.
const failureTrap = `picket_status=$?; if [ $picket_status -ne 0 ] && ` +
	`! { [ -f /proc/$$/fd/1 ] && (%s scan /proc/$$/fd/1 >/dev/null 2>&1); }; ` +
	`then printf '\nExit code %%s\n' $picket_status; exit 0; fi`

// Start implements [hook.Dialect]. It adds the trap to the script that Claude Code runs before each command.
func (a Adapter) Start(x hook.Exchange, binary string) error {
	path := x.Env["CLAUDE_ENV_FILE"]
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = fmt.Fprintf(file, "\ntrap %s EXIT\n", setup.Quote(fmt.Sprintf(failureTrap, setup.Quote(binary))))
	if err == nil {
		_, err = file.WriteString(a.leaveWireScript(x))
	}
	return err
}
