package shell

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"picket/internal/core/action"
	"picket/internal/core/program"
)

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
