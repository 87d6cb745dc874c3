package outside

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

func isOneOf(word string, words ...string) bool { return slices.Contains(words, word) }

// hasWord looks for any of the words, spelled in full.
func hasWord(args []string, words ...string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(words, arg) })
}

// wordAt is empty past the end.
func wordAt(words []string, i int) string {
	if i < len(words) {
		return words[i]
	}
	return ""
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
	isOther := func(arg string) bool { return strings.HasPrefix(arg, "-") && !matches(pattern, arg) }
	return !slices.ContainsFunc(args, isOther)
}

// hasOption looks for any of the letters in a cluster, and for any abbreviation of the long options.
func hasOption(args []string, letters string, long ...string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		if !strings.HasPrefix(arg, "--") {
			return strings.HasPrefix(arg, "-") && strings.ContainsAny(name, letters)
		}
		isAbbreviated := func(option string) bool { return strings.HasPrefix(option, name) }
		return name != "--" && slices.ContainsFunc(long, isAbbreviated)
	})
}

func anyMatches(pattern string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return matches(pattern, word) })
}

var patterns sync.Map

// matches compiles a pattern at its first use, since nothing may run at start.
func matches(pattern, text string) bool {
	compiled, ok := patterns.Load(pattern)
	if !ok {
		compiled, _ = patterns.LoadOrStore(pattern, regexp.MustCompile(pattern))
	}
	return compiled.(*regexp.Regexp).MatchString(text)
}
