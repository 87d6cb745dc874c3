package admit

import (
	"maps"
	"slices"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/scan"
	"picket/internal/policy/dotenv"
)

// printedDotenv is what any program may print of the project's dotenv files.
type printedDotenv struct {
	texts  map[string]string // by path
	source *scan.Source
}

// printedSources returns none if the project has no dotenv files.
func (s *Session) printedSources() []*scan.Source {
	texts := s.config.Known.DotenvFiles()
	if len(texts) == 0 {
		return nil
	}
	printed := &s.memory.printed
	if !maps.Equal(texts, printed.texts) {
		printed.texts = texts
		printed.source = scan.NewPrintedSource(slices.Collect(maps.Values(texts)), s.config.Known.IsOrdinary)
	}
	return []*scan.Source{printed.source}
}

// fileViewers show the files that they are given. A template or a compose file may
// repeat a line of a dotenv file, and the model must see it as it is to edit it.
var fileViewers = []string{
	"cat", "head", "tail", "nl", "grep", "rg", "sed", "diff", "git", "ls", "find", "wc", "cut", "sort", "uniq",
	"cd", "pwd", "echo", "printf", "true",
}

// mayPrintDotenv reports whether an action may show something of a dotenv file that it does not visibly read.
func mayPrintDotenv(a action.Action) bool {
	if a.Traits&(action.Unresolved|action.Unparsed|action.OverLimit|action.Oversize) != 0 {
		return true
	}
	if len(a.Argv) == 0 {
		return false
	}
	return !slices.Contains(fileViewers, a.Argv[0]) || slices.ContainsFunc(a.Argv, mentionsDotenv)
}

func mentionsDotenv(argument string) bool {
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\n=:,;'\"@<", r) }
	return slices.ContainsFunc(strings.FieldsFunc(argument, isSeparator), dotenv.IsMasked)
}
