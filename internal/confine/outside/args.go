package outside

import (
	"slices"
	"strings"
)

// gitCall is git's arguments from its subcommand on.
type gitCall struct {
	verb     string
	args     []string // after the verb
	operands []string // those of args that are no options
}

func parseGit(words []string) gitCall {
	isOption := func(arg string) bool { return strings.HasPrefix(arg, "-") }
	return gitCall{verb: words[0], args: words[1:], operands: slices.DeleteFunc(slices.Clone(words[1:]), isOption)}
}

// hasWord looks for any of the words, spelled in full.
func hasWord(args []string, words ...string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(words, arg) })
}
