package outside

import (
	"slices"
	"strings"
)

// ghIsPlain leaves out aliases and extensions, which are code, and whatever
// shows the token, changes gh's settings or unpacks files.
func ghIsPlain(args []string) bool {
	const commands = `^(?:api|pr|issue|search|status|label|workflow|project|cache|variable|secret|org|ruleset|auth status|gist (?:view|list|create)|` +
		`repo (?:view|list|clone|edit|delete|set-default)|run (?:view|list|watch|rerun|cancel)|release (?:view|list|create|edit|upload|delete))(?: |$)`
	if !matches(commands, strings.Join(args[:min(len(args), 2)], " ")) || slices.Contains(args, "--web") || slices.Contains(args, "--editor") {
		return false
	}
	switch args[0] {
	case "auth":
		return len(args) == 2
	case "repo":
		return allKnown(args) && (args[1] != "clone" || !slices.Contains(args, "--") && clonesInTheOpen(args)) && ghQueriesArePlain(args)
	case "gist", "release": // which expand globs themselves
		return allKnown(args) && !slices.ContainsFunc(args, func(arg string) bool { return matches(`^\S*[*?[]\S*$`, arg) }) && ghQueriesArePlain(args)
	}
	for i, arg := range args {
		isNumber := arg == aName && i == 2 && (args[0] == "pr" || args[0] == "issue" || args[0] == "run") && !strings.HasPrefix(args[1], "-")
		isAddress := i == 1 && args[0] == "api" && matches(`^/?repos/`, arg)
		if !isKnown(arg) && !isNumber && !isAddress {
			return false
		}
	}
	return ghQueriesArePlain(args)
}

func ghQueriesArePlain(args []string) bool {
	for i, arg := range args {
		if matches(`^(?:--jq|-[a-zA-Z]*q)`, arg) && reachesBeyondInput(arg[strings.IndexByte(arg, 'q')+1:]+" "+args[min(i+1, len(args)-1)]) {
			return false
		}
	}
	return true
}

// ghPrintsName reports whether gh prints only fields that GitHub holds to letters, digits and the like.
func ghPrintsName(args []string) bool {
	const field = `\.(?:number|name|nameWithOwner|headRefOid|(?:owner|author)\.login)`
	const query = `^(?:repo|pr|issue) view (?:\d+ )?--json [\w,]+ (?:-q|--jq) (?:` + field + `|"\\\(` + field + `\)/\\\(` + field + `\)")$`
	return matches(query, strings.Join(args, " "))
}
