package hook

import (
	"fmt"
	"os"
	"strings"
)

// failureTrap runs as each of Claude Code's commands ends. Only the result of a
// command that succeeds can be replaced, so one that fails with a finding in its
// output, or with output that cannot be scanned, prints its status and succeeds.
// Rewriting each command instead would defeat the agent's own permission rules.
const failureTrap = `picket_status=$?; if [ $picket_status -ne 0 ] && ! { [ -f /proc/$$/fd/1 ] && %s scan /proc/$$/fd/1 >/dev/null 2>&1; }; ` +
	`then printf '\nExit code %%s\n' $picket_status; exit 0; fi`

// catchFailures adds the trap to the script that Claude Code runs before each command.
func (x exchange) catchFailures(binary string) error {
	path := x.env["CLAUDE_ENV_FILE"]
	if x.agent != ClaudeCode || path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = fmt.Fprintf(file, "\ntrap %s EXIT\n", Quote(fmt.Sprintf(failureTrap, Quote(binary))))
	return err
}

// Quote makes text one word for a shell.
func Quote(text string) string {
	if strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
