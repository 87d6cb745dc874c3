package outside

import "strings"

// plainGhCommands leaves out aliases and extensions, which are code, and whatever
// shows the token, changes gh's settings or unpacks files.
const plainGhCommands = `^(?:api|pr|issue|search|status|label|workflow|project|cache|variable|secret|org|ruleset` +
	`|auth status` +
	`|gist (?:view|list|create)` +
	`|repo (?:view|list|clone|edit|delete|set-default)` +
	`|run (?:view|list|watch|rerun|cancel)` +
	`|release (?:view|list|create|edit|upload|delete))(?: |$)`

func ghIsPlain(args []string) bool {
	command := strings.Join(args[:min(len(args), 2)], " ")
	if !matches(plainGhCommands, command) || hasWord(args, "--web", "--editor") || !ghQueriesArePlain(args) {
		return false
	}
	switch args[0] {
	case "auth":
		return len(args) == 2
	case "repo":
		isOddClone := args[1] == "clone" && (hasWord(args, "--") || clonesIntoDotFolder(args))
		return allKnown(args) && !isOddClone
	case "gist", "release": // which expand globs themselves
		return allKnown(args) && !anyMatches(`^\S*[*?[]\S*$`, args)
	}
	for i, arg := range args {
		if !isKnown(arg) && !ghTakesUnknown(args, i) {
			return false
		}
	}
	return true
}

// ghTakesUnknown accepts an unknown name as the number of what is worked on, or within an address.
func ghTakesUnknown(args []string, i int) bool {
	switch args[0] {
	case "pr", "issue", "run":
		return i == 2 && args[i] == unknownName && !strings.HasPrefix(args[1], "-")
	case "api":
		return i == 1 && matches(`^/?repos/`, args[i])
	}
	return false
}

func ghQueriesArePlain(args []string) bool {
	for i, arg := range args {
		if !matches(`^(?:--jq|-[a-zA-Z]*q)`, arg) {
			continue
		}
		// The query is attached to the option, or follows it.
		_, attached, _ := strings.Cut(arg, "q")
		if reachesBeyondInput(attached + " " + wordAt(args, i+1)) {
			return false
		}
	}
	return true
}

// ghPrintsName reports whether gh prints only fields that GitHub holds to letters, digits and the like.
func ghPrintsName(args []string) bool {
	const (
		field     = `\.(?:number|name|nameWithOwner|headRefOid|(?:owner|author)\.login)`
		twoFields = `"\\\(` + field + `\)/\\\(` + field + `\)"`
		command   = `^(?:repo|pr|issue) view (?:\d+ )?--json [\w,]+ (?:-q|--jq) (?:` + field + `|` + twoFields + `)$`
	)
	return matches(command, strings.Join(args, " "))
}
