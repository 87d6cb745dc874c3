package shell

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// kill marks a signal to every process of the user.
func (v *invocation) kill() {
	var isForAll bool
	if v.Name == "kill" {
		// As the first argument, -1 is a signal.
		isForAll = len(v.args) > 1 && indexOfText(v.args[1:], "-1") >= 0 && !isOneOf(v.args[0].Text, "-0", "-l")
	} else {
		isForUser := v.Has("--user") && len(v.Operands) == 0
		isForAll = isForUser || len(v.Operands) > 0 && strings.Trim(v.operand(0), ".*^+") == ""
	}
	if isForAll {
		v.mark(action.KillsAll)
	}
}

// pgrep prints a number. The name that it looked for stays beside it, so that a rule on kill can see it.
func (v *invocation) pgrep() {
	if len(v.Operands) == 0 {
		return
	}
	name := strings.Map(func(r rune) rune {
		if strings.ContainsRune(" \t\n/*?[]", r) {
			return -1
		}
		return r
	}, v.operand(len(v.Operands)-1))
	v.print(hole.Any + name + "\n")
}

// appleScriptActs matches what deletes, types or sends for the user, or asks for their rights or password.
var appleScriptActs = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(?:delete|empty|erase|keystroke|key ?code|click|do ?script|do ?javascript|` +
		`execute|write text|administrator ?privileges|login ?items?|` +
		`send|shut ?down|restart|log ?out|hidden ?answer)\b`)
})

// osascript follows the shell commands in AppleScript, and marks a script that acts through other applications.
func (v *invocation) osascript() {
	code := strings.Join(program.Texts(v.ValuesOf("-e")), "\n")
	if code == "" {
		code = v.stdin()
	}
	all := literals(v.charged(code))
	if appleScriptActs().MatchString(withoutLiterals(code, all)) {
		v.mark(action.DrivesApps)
	}
	for _, l := range all {
		before := strings.ToLower(strings.TrimRight(l.before, " ("))
		if strings.HasSuffix(before, "script") {
			v.embedded(v.word(l.text))
		}
	}
}

// hub is git under another name.
func (v *invocation) hub() { v.wrap(slices.Concat([]word{v.word("git")}, v.args)) }
