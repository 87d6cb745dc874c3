package gemini

import (
	"strings"

	"picket/internal/base/lazy"
)

const mostWrappers = 5

var (
	posixWrapper = lazy.NewRegexp(`(?is)^(?:[^\s'"\\]*/)?(?:sh|bash|zsh)\s+-c\s+(.*)$`)
	// Gemini CLI takes these off on every system, and gives the rest to bash.
	windowsWrapper = lazy.NewRegexp(`(?is)^['"]?(?:[^\s'"]*[/\\])?(?:` +
		`cmd(?:\.exe)?['"]?(?:\s+/[ds])*\s+/c|` +
		`(?:powershell|pwsh)(?:\.exe)?['"]?(?:\s+-no\w+)*\s+-c(?:ommand)?)\s+(.*)$`)
	quoted = lazy.NewRegexp(`(?s)^(?:'([^']*)'|"((?:[^"\\]|\\.)*)")$`)
	escape = lazy.NewRegexp(`\\(["\\$])`)
	// keepsWrapper matches the start of the arguments that Gemini CLI leaves to the shell.
	keepsWrapper = lazy.NewRegexp(`^(?:[-+'"]|\$['"]|\d*[<>])`)
)

// unwrap returns what Gemini CLI runs for a command. It takes off a shell around it, even
// where that changes the meaning: `bash -c rm -r x` runs `rm -r x`.
func unwrap(command string) string {
	command = strings.TrimSpace(command)
	for range mostWrappers {
		inner, ok := unwrapOnce(command)
		if !ok {
			break
		}
		command = strings.TrimSpace(inner)
	}
	return command
}

func unwrapOnce(command string) (inner string, ok bool) {
	wrapped := posixWrapper.Compiled().FindStringSubmatch(command)
	if wrapped == nil {
		wrapped = windowsWrapper.Compiled().FindStringSubmatch(command)
	}
	if wrapped == nil {
		return "", false
	}
	if word := quoted.Compiled().FindStringSubmatch(wrapped[1]); word != nil {
		return word[1] + escape.Compiled().ReplaceAllString(word[2], "$1"), true
	}
	return wrapped[1], !keepsWrapper.MatchString(wrapped[1])
}

// scriptStart begins every script that Gemini CLI gives to bash, but none of its hooks.
const scriptStart = "shopt -u promptvars "

// A tool's script notes the jobs that it leaves, and that of a command typed with ! notes its folder.
const (
	noteJobs    = `trap 'jobs -p > "$_bgpids_file"' EXIT`
	quietlyNote = `trap '{ jobs -p > "$_bgpids_file"; } 2>/dev/null' EXIT`
	noteFolder  = "\n}\n__code=$?; "
	scriptPath  = `(?:[\w@%+=:,./-]+|'[^']*')`
)

var (
	options    = lazy.NewRegexp(`^` + scriptStart + `[a-z ]+; `)
	toolScript = lazy.NewRegexp(`(?s)^_bgpids_file=` + scriptPath + `\n\(\n *trap 'jobs -p > "\$_bgpids_file"' EXIT\n` +
		`(.*)\n\)\n__code=\$\?\nexit \$__code$`)
	typedScript = lazy.NewRegexp(`(?s)^\{\n(.*)\n\}\n__code=\$\?; pwd > ` + scriptPath + `; exit \$__code$`)
)

// readScript finds the command in a script. In one of another form, that is all of the text.
// The script for the sandbox differs only in that it says nothing if it cannot write its note.
func readScript(script string) (command, confined string) {
	body := options.Compiled().ReplaceAllString(script, "")
	if match := toolScript.Compiled().FindStringSubmatch(body); match != nil {
		return strings.TrimSpace(match[1]), strings.Replace(script, noteJobs, quietlyNote, 1)
	}
	if match := typedScript.Compiled().FindStringSubmatch(body); match != nil {
		end := strings.LastIndex(script, noteFolder) + len(noteFolder)
		return strings.TrimSpace(match[1]), script[:end] + "exec 2>/dev/null; " + script[end:]
	}
	return body, script
}
