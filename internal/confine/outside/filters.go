package outside

// isFilter reports whether a program, with these arguments, only turns text into text.
func isFilter(name string, args []string) bool {
	if name == "jq" {
		return jqIsPlain(args)
	}
	if !allKnown(args) {
		return false
	}
	operands := operandsOf(args)
	switch name {
	case "cd":
		return len(args) == 1 && args[0] != "-"
	case "cat", "head", "tail", "cut", "tr", "nl", "tac", "rev", "paste", "fold", "column", "base64", "tee",
		"pwd", "sleep", "true", "false", ":":
		return true
	case "printf":
		return len(args) > 0 && !matches(`^-|%[^a-zA-Z]*[hjlLtz]*n`, args[0]) // -v and %n set variables
	case "uniq":
		return operands == nil // a second one is written
	case "wc", "sort":
		return !hasOption(args, "oT", "--output", "--compress-program", "--files0-from", "--temporary-directory")
	case "grep", "egrep", "fgrep":
		return !hasOption(args, "rRd", "--recursive", "--dereference-recursive", "--directories")
	case "sed":
		return len(operands) == 1 && matches(plainSedScript, operands[0]) && onlyOptions(args, `^-[nEr]+$`)
	case "awk":
		const reachesOut = `system|getline|ENVIRON|ARG|SYMTAB|[|>@]`
		return len(operands) == 1 && !matches(reachesOut, operands[0]) && onlyOptions(args, `^-F.+`)
	}
	return false
}

// A plain script of sed only prints, deletes, quits and substitutes.
const (
	sedAddress      = `(?:\d+|\$|/(?:[^/\\\[]|\\.)*/)`
	sedRange        = sedAddress + `(?:,(?:` + sedAddress + `|\+\d+))?`
	sedSubstitution = `s/(?:[^/\\\[\n]|\\.|\[[^]/\\\[]+\])*/(?:[^/\\\n]|\\.)*/[gpI\d]*`
	plainSedScript  = `^(?:(?:` + sedRange + `)?(?:[pdq]|` + sedSubstitution + `)(?:; *|$))+$`
)

func jqIsPlain(args []string) bool {
	for rest := args; len(rest) > 0; {
		if startsWithPlainJqVariable(rest) {
			rest = rest[3:]
			continue
		}
		if !isKnown(rest[0]) || reachesBeyondInput(rest[0]) {
			return false
		}
		rest = rest[1:]
	}
	return !hasOption(args, "fL", "--from-file", "--library-path", "--run-tests")
}

// startsWithPlainJqVariable looks for --arg NAME VALUE, with at least the program after it.
func startsWithPlainJqVariable(args []string) bool {
	if len(args) < 4 || args[0] != "--arg" || !isKnown(args[1]) {
		return false
	}
	// If the value is nothing, the program takes its place, so no other may follow.
	onlyProgramFollows := len(args) == 4
	return isKnown(args[2]) || args[2] == unknownName && onlyProgramFollows
}

// reachesBeyondInput reports whether a jq program may read variables or other files.
func reachesBeyondInput(program string) bool {
	return matches(`(?:^|[^.\w"])(?:env|ENV|import|include|modulemeta)\b`, program)
}
