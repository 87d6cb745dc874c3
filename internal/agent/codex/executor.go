package codex

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/agent/hook"
	"picket/internal/base/strictjson"
)

// Codex can have another program start its commands. Picket stands before Codex's own such
// program, and has each command that Codex's sandbox does not hold start through Picket.

const ownSandboxIsOn = "Codex's own sandbox is on, in which Picket's cannot nest"

var _ hook.Executing = Adapter{}

// Command implements [hook.Prefixed].
func (Adapter) Command(tool string, input any) (command string, inBackground bool) {
	if tool != "Bash" {
		return "", false
	}
	args, _ := input.(map[string]any)
	command, _ = args["command"].(string)
	return command, false
}

// RunsUnseenCommands implements [hook.Prefixed].
func (Adapter) RunsUnseenCommands(string) bool { return false }

// Obstacle implements [hook.Prefixed].
func (Adapter) Obstacle(x hook.Exchange) string {
	if x.FromPrefix {
		return ""
	}
	folder := x.UserFolder("CODEX_HOME", ".codex")
	if !x.Remote || !usesOwnExecutor(x, folder) {
		return "Codex does not start its commands through Picket"
	}
	if sandboxOf(x, folder) != fullAccess {
		return ownSandboxIsOn
	}
	return ""
}

func sandboxOf(x hook.Exchange, folder string) string {
	if mode := latestSandbox(x.Transcript); mode != "" {
		return mode
	}
	return cmp.Or(sandboxIn(x.Arguments()), modesIn(folder).Sandbox) // the session keeps no file
}

type members = map[string]jsontext.Value

// OwnExecutor implements [hook.Executing].
func (Adapter) OwnExecutor() *exec.Cmd {
	server := exec.Command(codexProgram(), "exec-server", "--listen", "stdio")
	server.Args[0] = "codex"
	return server
}

// codexProgram is the very Codex that started this process, since the two must speak one protocol.
func codexProgram() string {
	parent := fmt.Sprintf("/proc/%d/exe", os.Getppid())
	path, err := os.Readlink(parent)
	if err != nil || !strings.HasPrefix(filepath.Base(path), "codex") {
		return "codex"
	}
	return parent
}

// Divert implements [hook.Executing]. Codex has applied its own rules by then.
func (Adapter) Divert(line []byte, prefix []string) ([]byte, error) {
	if !bytes.Contains(line, []byte(`"process/start"`)) {
		return line, nil
	}
	var read struct {
		Method string `json:"method"`
		Params struct {
			Argv     []string          `json:"argv"`
			Env      map[string]string `json:"env"`
			Sandbox  any               `json:"sandbox"`
			Metadata any               `json:"metadata"`
		} `json:"params"`
	}
	var message, params members
	if err := strictjson.Unmarshal(line, &read); err != nil {
		return nil, fmt.Errorf("a request of Codex's is not readable: %w", err)
	}
	isCommand := read.Params.Metadata != nil || read.Params.Env["CODEX_THREAD_ID"] != ""
	if read.Method != "process/start" || read.Params.Sandbox != nil || !isCommand {
		return line, nil
	}
	_ = strictjson.Unmarshal(line, &message) // it has been read once
	_ = strictjson.Unmarshal(message["params"], &params)
	params["argv"], _ = strictjson.Marshal(slices.Concat(prefix, read.Params.Argv)) // plain data
	delete(params, "arg0")
	delete(params, "shellSnapshot") // for which the executor would take the prefix for a shell
	message["params"], _ = strictjson.Marshal(params)
	return strictjson.Marshal(message)
}

// Confined is a shell's command line for the sandbox. A login shell replaces PATH, so the
// hand-offs' folder returns to its front before the command runs.
func Confined(argv []string) []string {
	shells := []string{"bash", "zsh", "sh", "dash"}
	if len(argv) != 3 || argv[1] != "-lc" || !slices.Contains(shells, filepath.Base(argv[0])) {
		return argv
	}
	const (
		remember = `PICKET_FIRST=${PATH%%:*} exec "$@"`
		restore  = `case $PICKET_FIRST in */picket-shims-*) PATH=$PICKET_FIRST:$PATH;; esac; unset PICKET_FIRST; `
	)
	return []string{"/bin/sh", "-c", remember, "sh", argv[0], argv[1], restore + argv[2]}
}
