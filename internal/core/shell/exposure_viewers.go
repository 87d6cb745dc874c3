package shell

import (
	"slices"
	"strings"

	"picket/internal/core/hole"
	"picket/internal/core/program"
)

const (
	lineCounts    = "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9 "
	searchOptions = lineCounts + "-i -n -c -l -w -x -F -H -q -s -a --regexp --invert-match --after-context " +
		"--before-context --context --max-count --color --colour --ignore-case --line-number --count --quiet " +
		"--files-with-matches --fixed-strings --word-regexp --no-filename --with-filename "
	gitOptions = lineCounts + "--no-pager --patch --cached --staged --no-color --no-index --unified -U -w " +
		"--max-count --oneline --stat"
)

// viewerOptions lists the options under which a program prints whole lines of its input,
// or facts about them. It is empty for a program that is not known to do only that.
func viewerOptions(name string) string {
	switch name {
	case "cat":
		return "-n -b -s --number"
	case "head", "tail":
		return lineCounts + "--lines -q -v"
	case "grep", "egrep", "fgrep":
		return searchOptions + "-E -P -h -I -L --extended-regexp --recursive --include --exclude --exclude-dir"
	case "rg":
		return searchOptions + "-N -S -I --hidden --unrestricted --no-ignore --glob --no-heading"
	case "wc":
		return "-l -c -w -m"
	case "nl":
		return "-b -a"
	case "sort", "uniq":
		return "-u -r -n -f -c -d"
	case "diff":
		return lineCounts + "-u -U -q -s -w -b -B --unified --brief"
	case "cut":
		return "--delimiter --fields -s"
	case "git":
		return gitOptions
	}
	return ""
}

// onlyView reports whether a pipeline keeps each value on its line.
func onlyView(runs []*program.Command) bool {
	// Only a diff's headers tell whose its removed lines are, and a line number before one hides it.
	keepsHeaders := func(c *program.Command) bool {
		copies := c.Name == "cat" && len(c.Options) == 0
		return isGit(c) || copies || c.Name == "head"
	}
	if slices.ContainsFunc(runs, isGit) && !all(runs, keepsHeaders) {
		return false
	}
	return len(runs) > 0 && all(runs, isViewer)
}

// keepsFileNames reports whether each line that a search finds still starts with its file's name.
func keepsFileNames(runs []*program.Command) bool {
	search := runs[0]
	if search.Has("-h", "--no-filename") || search.Name == "rg" && search.Has("-I") {
		return false
	}
	// Without its number, a line of context cannot be told from the name before it.
	hasContext := search.Has(strings.Fields(lineCounts + "--after-context --before-context --context")...)
	if hasContext && !search.Has("-n", "--line-number") {
		return false
	}
	return all(runs[1:], func(c *program.Command) bool {
		return slices.Contains([]string{"head", "tail", "sort", "cut", "wc"}, c.Name)
	})
}

func all[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

func isGit(c *program.Command) bool { return c.Name == "git" }

func isViewer(c *program.Command) bool {
	harmless := strings.Fields(viewerOptions(c.Name))
	isHarmless := func(o program.Option) bool { return slices.Contains(harmless, o.Name) }
	if len(harmless) == 0 || c.Typed != c.Name || !all(c.Options, isHarmless) {
		return false
	}
	// A word that is not known could be any option.
	isSpeltOut := func(o program.Operand) bool { return !hole.IsUnknown(o.Text) }
	if !all(c.Operands, isSpeltOut) {
		return false
	}
	switch c.Name {
	case "cut":
		delimiters := program.Texts(c.ValuesOf("--delimiter"))
		fields := program.Texts(c.ValuesOf("--fields"))
		// The parser takes the sign in -d= for the one before a value.
		return len(delimiters) == 1 && strings.Trim(delimiters[0], "=") == "" && slices.Equal(fields, []string{"1"})
	case "uniq": // a second operand is written
		return len(c.Operands) < 2
	case "tail": // +5c counts bytes
		return !slices.ContainsFunc(c.Operands, func(o program.Operand) bool { return hasAnyPrefix(o.Text, "+") })
	case "git": // REVISION:PATH has no header
		namesBlob := func(o program.Operand) bool { return strings.Contains(o.Text, ":") }
		diffs := len(c.Subcommands) == 1 && slices.Contains([]string{"diff", "show", "log"}, c.Subcommands[0])
		return diffs && !slices.ContainsFunc(c.Operands, namesBlob)
	}
	return true
}

// onlyHandle reports whether the programs can get no text out of a file.
func onlyHandle(runs []*program.Command) bool {
	handlers := []string{"echo", "printf", "rm", "touch", "ls", "cd", "pwd", "true"}
	return len(runs) > 0 && all(runs, func(c *program.Command) bool {
		assigns := c.Name == "printf" && c.Has("-v")
		return c.Typed == c.Name && slices.Contains(handlers, c.Name) && !assigns
	})
}
