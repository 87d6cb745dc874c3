package gemini

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/base/home"
)

// Gemini CLI starts a new bash for each command, after its own rules have seen the text. That bash
// first reads the file which BASH_ENV names, and Picket's file turns it into the shell prefix.

const (
	startupVariable = "BASH_ENV"
	// ownStartupVariable keeps the person's own BASH_ENV during a launch.
	ownStartupVariable = "PICKET_BASH_ENV"
)

const ownSandboxIsOn = "Gemini CLI's own sandbox is on, in which Picket's cannot nest"

const startupHeader = "# Picket wrote this file. It starts the commands of Gemini CLI through Picket.\n"

// startupBody takes whatever is marked as a command, so that a new form of script is not missed.
// A command whose parent is bubblewrap is in Gemini CLI's own sandbox, and stays there.
const startupBody = `if [[ ${BASH_EXECUTION_STRING-} == %[1]s* ||
  ( -n ${GEMINI_CLI_IN_SHELL-} && -z ${GEMINI_SESSION_ID-} && -n ${BASH_EXECUTION_STRING-} ) ]]; then
  unset BASH_ENV %[2]s
  if [[ -n ${PICKET_BASH_ENV-} ]]; then export BASH_ENV=$PICKET_BASH_ENV; fi
  read -r picket_parent 2>/dev/null </proc/$PPID/comm
  if [[ ${picket_parent-} != bwrap ]]; then exec %[3]s "$BASH" -c "$BASH_EXECUTION_STRING"; fi
fi
if [[ -r ${PICKET_BASH_ENV-} ]]; then . "$PICKET_BASH_ENV"; fi
`

func prefixFolder(dirs home.Dirs) string { return filepath.Join(dirs.State, "prefix") }

func startupPath(dirs home.Dirs) string { return filepath.Join(prefixFolder(dirs), "gemini.bash") }

func startupText() (string, error) {
	self, err := os.Executable()
	prefix := setup.Quote(self) + " --diverted " + ID // as package client reads it
	return startupHeader + fmt.Sprintf(startupBody, setup.Quote(scriptStart), launchVariable, prefix), err
}

var _ hook.Prefixed = Adapter{}

// ShellTool implements [hook.Invoker].
func (Adapter) ShellTool() string { return shellTool }

// Invocation implements [hook.Invoker].
func (Adapter) Invocation(started hook.Started) hook.Invocation {
	last := len(started.Args) - 1
	command, confined := readScript(started.Args[last])
	session := hook.ReadSettings(sessionPath(started.Dirs, started.Agent))
	warning := ""
	if session == "" { // no hook has run
		session = ID + "-" + strconv.Itoa(started.Agent)
		warning = "echo " + setup.Quote(hooksAreOff) + " >&2; "
	}
	shell := started.Args[:last]
	return hook.Invocation{
		Session:      session,
		Command:      command,
		Plain:        append(slices.Clone(shell), warning+started.Args[last]),
		Confined:     append(slices.Clone(shell), warning+confined),
		ReadsInput:   true,
		AwaitReading: func() { awaitReading(started.Agent) },

		HookBringsOutput: true,
	}
}

const hooksAreOff = "Picket: Gemini CLI runs none of its hooks here, so only commands are judged, and no result " +
	"is scanned. Tell the user to run `picket doctor` in this folder."

// Command implements [hook.Prefixed].
func (Adapter) Command(tool string, input any) (command string, inBackground bool) {
	if tool != shellTool {
		return "", false
	}
	args, _ := input.(map[string]any)
	return unwrap(text(args, "command")), args["is_background"] == true
}

// RunsUnseenCommands implements [hook.Prefixed].
func (Adapter) RunsUnseenCommands(string) bool { return false }

// Obstacle implements [hook.Prefixed].
func (Adapter) Obstacle(x hook.Exchange) string {
	if x.FromPrefix {
		return ""
	}
	r := runningOf(x)
	if r.ownSandboxIsOn() {
		return ownSandboxIsOn
	}
	if !r.startsThroughPicket(x.GuardSession().Guard().Dirs) {
		return "Gemini CLI does not start its commands through Picket, as it would under `picket gemini`"
	}
	return ""
}

func (r running) ownSandboxIsOn() bool {
	forTools, _ := r.setting("security.toolSandboxing")
	return isOn(forTools) || r.env["SANDBOX"] != ""
}

// startsThroughPicket goes by the environment of a hook, whose bash starts as that of a command does.
func (r running) startsThroughPicket(dirs home.Dirs) bool {
	_, isPOSIX := r.env["POSIXLY_CORRECT"]
	options := strings.Split(r.env["SHELLOPTS"], ":")
	skipsFile := isPOSIX || slices.Contains(options, "posix") || slices.Contains(options, "privileged")
	if skipsFile || r.env[startupVariable] != startupPath(dirs) {
		return false
	}
	return strings.HasPrefix(hook.ReadSettings(startupPath(dirs)), startupHeader)
}

// A command is not told its session, so the hook notes it under the id of Gemini CLI's process.

const sessionNote = "gemini-session-"

func sessionPath(dirs home.Dirs, process int) string {
	return filepath.Join(prefixFolder(dirs), sessionNote+strconv.Itoa(process))
}

func noteSession(dirs home.Dirs, process int, session string) error {
	path := sessionPath(dirs, process)
	if process == 0 || hook.ReadSettings(path) == session {
		return nil
	}
	return home.WriteFile(path, []byte(session), 0o600)
}

func forgetEndedSessions(dirs home.Dirs) {
	entries, _ := os.ReadDir(prefixFolder(dirs)) // a note that stays does no harm
	for _, entry := range entries {
		number, isNote := strings.CutPrefix(entry.Name(), sessionNote)
		process, err := strconv.Atoi(number)
		if isNote && err == nil && errors.Is(syscall.Kill(process, 0), syscall.ESRCH) {
			_ = os.Remove(sessionPath(dirs, process))
		}
	}
}
