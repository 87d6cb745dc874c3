package outside

import (
	"path/filepath"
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
	return gitCall{verb: words[0], args: words[1:], operands: operandsOf(words[1:])}
}

func (g gitCall) is(verbs ...string) bool { return slices.Contains(verbs, g.verb) }

func (g gitCall) first() string { return wordAt(g.operands, 0) }

// address is the first operand, passing over the values of the usual options of clone, fetch and push.
func (g gitCall) address() string {
	for i := 0; i < len(g.args); i++ {
		arg := g.args[i]
		if isOneOf(arg, "--depth", "--branch", "-b", "--filter", "-o", "--push-option") {
			i++
		} else if !strings.HasPrefix(arg, "-") {
			return arg
		}
	}
	return ""
}

func (g gitCall) downloads() bool { return g.is("fetch", "pull", "clone", "ls-remote") }

// queriesRemote takes a subcommand of git remote.
func queriesRemote(subcommand string) bool {
	return isOneOf(subcommand, "show", "update", "prune", "set-head")
}

func isFolder(remote string) bool { return matches(`^(?:[/.]|file:)`, remote) }

// configChange returns the key and value that git config is to set or remove, or nil if it only reads.
func (g gitCall) configChange() []string {
	noValue := []string{""}
	switch {
	case isOneOf(g.first(), "set", "unset"):
		return slices.Concat(g.operands[1:], noValue)
	case isOneOf(g.first(), "get", "list"), anyMatches(`^--get`, g.args):
		return nil
	case len(g.operands) > 1, hasOption(g.args, "e", "--unset-all", "--remove-section", "--edit"):
		return slices.Concat(g.operands, noValue)
	}
	return nil
}

// clonesIntoDotFolder looks for the folders in which agents look for settings.
func clonesIntoDotFolder(args []string) bool {
	return slices.ContainsFunc(operandsOf(args), func(name string) bool {
		return matches(`(?:^|[/:])\.[^./]`, name) || filepath.Base(name) == "."
	})
}
