package codex

import (
	"bytes"
	"os"
	"strings"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/policy"
)

// Codex starts an MCP server's program, and a command that the person types, only in its local environment.
// So that stays beside the executor's, and the model is kept from running a command in it.

var _ hook.Evadable = Adapter{}

// Evasion implements [hook.Evadable].
func (Adapter) Evasion(x hook.Exchange) string {
	folder := x.UserFolder("CODEX_HOME", ".codex")
	isProbe := strings.HasPrefix(x.Session, agent.ProbeSession) // which wants to hear the rules
	if x.Remote || isProbe || !usesOwnExecutor(x, folder) {
		return ""
	}
	isWanted := x.GuardSession().Policy().Sandbox.Mode != policy.SandboxOff
	if !isWanted || sandboxOf(x, folder) != fullAccess || lacksExecutor(x.Transcript) {
		return ""
	}
	return `This command did not run, since the environment "local" is outside Picket's sandbox. ` +
		`Make the same call with environment_id "` + environmentID + `", which has the same files.`
}

// lacksExecutor reports whether a session's file shows that the model was never offered Picket's
// environment, as in one that is older than init.
func lacksExecutor(transcript string) bool {
	text, err := os.ReadFile(transcript)
	return err == nil && !bytes.Contains(text, []byte(`<environment id=\"`+environmentID+`\"`))
}
