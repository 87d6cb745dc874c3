// Package claudeshell tells what Claude Code has started through its shell prefix. The prefix
// uses it from init, so as in package early, nothing but syscall may be imported.
package claudeshell

import "syscall"

// ID names Claude Code in commands and in the journal.
const ID = "claude-code"

// SandboxVariable tells a process that Claude Code's own sandbox holds it.
const SandboxVariable = "SANDBOX_RUNTIME"

const hookArguments = " hook " + ID

// IsPrefix reports whether a program was started as the shell prefix. Its one argument is then a script.
func IsPrefix(argv []string) bool { return len(argv) == 2 && hasSuffix(argv[0], "/picket-shell") }

// IsHookOf reports whether a script only runs the hook of a binary. Finding that binary takes a system call.
func IsHookOf(script string, binary func() string) bool {
	if !hasSuffix(script, hookArguments) {
		return false
	}
	path := binary()
	return script == path+hookArguments || script == "'"+path+"'"+hookArguments
}

// IsCommand takes all for a command that is not plainly a hook or a server. Only those are told the project.
func IsCommand(script string) bool {
	const savesFolder = "&& pwd -P >| "
	for end := range len(script) {
		if hasSuffix(script[:end], savesFolder) {
			return true
		}
	}
	project, _ := syscall.Getenv("CLAUDE_PROJECT_DIR")
	return project == ""
}

// InOwnSandbox reports whether Claude Code's own sandbox holds this process.
func InOwnSandbox() bool {
	mark, _ := syscall.Getenv(SandboxVariable)
	return mark != ""
}

// Process is the id of Claude Code's process, if it has told.
func Process() string {
	pid, _ := syscall.Getenv("CLAUDE_PID")
	return pid
}

func hasSuffix(text, suffix string) bool {
	return len(text) >= len(suffix) && text[len(text)-len(suffix):] == suffix
}
