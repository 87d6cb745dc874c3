package outside

import (
	"slices"
	"strings"
)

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
	case "cat", "head", "tail", "cut", "tr", "nl", "tac", "rev", "paste", "fold", "column", "base64", "tee", "pwd", "sleep", "true", "false", ":":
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
		const address = `(?:\d+|\$|/(?:[^/\\\[]|\\.)*/)`
		const script = `^(?:(?:` + address + `(?:,(?:` + address + `|\+\d+))?)?(?:[pdq]|s/(?:[^/\\\[\n]|\\.|\[[^]/\\\[]+\])*/(?:[^/\\\n]|\\.)*/[gpI\d]*)(?:; *|$))+$`
		return len(operands) == 1 && matches(script, operands[0]) && onlyOptions(args, `^-[nEr]+$`)
	case "awk":
		return len(operands) == 1 && !matches(`system|getline|ENVIRON|ARG|SYMTAB|[|>@]`, operands[0]) && onlyOptions(args, `^-F.+`)
	}
	return false
}

func jqIsPlain(args []string) bool {
	for i := 0; i < len(args); i++ {
		if args[i] == "--arg" && i+3 < len(args) && isKnown(args[i+1]) && (isKnown(args[i+2]) || args[i+2] == aName) {
			// If the value is nothing, the program takes its place, and no other follows.
			if i += 2; isKnown(args[i]) || i+2 == len(args) {
				continue
			}
		}
		if !isKnown(args[i]) || reachesBeyondInput(args[i]) {
			return false
		}
	}
	return !hasOption(args, "fL", "--from-file", "--library-path", "--run-tests")
}

// reachesBeyondInput reports whether a jq program may read variables or other files.
func reachesBeyondInput(program string) bool {
	return matches(`(?:^|[^.\w"])(?:env|ENV|import|include|modulemeta)\b`, program)
}

func operandsOf(args []string) (operands []string) {
	for _, arg := range args {
		if !strings.HasPrefix(arg, "-") {
			operands = append(operands, arg)
		}
	}
	return operands
}

func onlyOptions(args []string, pattern string) bool {
	return !slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") && !matches(pattern, arg) })
}

// hasOption looks for any of the letters in a cluster, and for any abbreviation of the long options.
func hasOption(args []string, letters string, long ...string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		if strings.HasPrefix(arg, "--") {
			return len(name) > 2 && slices.ContainsFunc(long, func(option string) bool { return strings.HasPrefix(option, name) })
		}
		return strings.HasPrefix(arg, "-") && strings.ContainsAny(name, letters)
	})
}
