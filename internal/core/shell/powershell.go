package shell

import (
	"slices"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/program"
)

// listingCmdlets change nothing, and show no file's text.
var listingCmdlets = []string{
	"get-childitem", "get-process", "get-service", "get-date", "get-location", "get-command", "get-volume",
	"get-psdrive", "test-path", "write-host", "write-output", "select-object", "sort-object", "measure-object",
	"format-table", "format-list",
}

// powershell gives up on all but a plain pipeline that lists something.
func (v *invocation) powershell() {
	args := program.Texts(v.args)
	for len(args) > 0 && isOneOf(strings.ToLower(args[0]), "-noprofile", "-nologo", "-noninteractive") {
		args = args[1:]
	}
	hasCode := len(args) > 1 && isOneOf(strings.ToLower(args[0]), "-c", "-command")
	if !hasCode || !onlyLists(v.charged(strings.Join(args[1:], " "))) {
		v.mark(action.Unparsed)
		v.actions[v.run].Note = "PowerShell is not parsed"
	}
}

// onlyLists takes no quotes, variables or brackets, so each word is what it seems.
func onlyLists(code string) bool {
	const plain = `abcdefghijklmnopqrstuvwxyz0123456789 -_.,:*/\|`
	code = strings.ToLower(code)
	reachesPastFiles := containsAny(strings.ReplaceAll(code, "/", `\`), `\\`, "::", "-computer", "-cn")
	if strings.Trim(code, plain) != "" || reachesPastFiles {
		return false
	}
	for command := range strings.SplitSeq(code, "|") {
		words := strings.Fields(command)
		if len(words) == 0 || !slices.Contains(listingCmdlets, words[0]) {
			return false
		}
		if slices.ContainsFunc(words, namesProvider) {
			return false
		}
	}
	return true
}

// namesProvider is true of env: and hkcu:, whose listings show values, and false of a drive.
func namesProvider(text string) bool {
	if hasDrive(text) {
		text = text[len("c:"):]
	}
	return strings.Contains(text, ":")
}
