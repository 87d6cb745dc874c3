package hook

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"picket/internal/agent"
)

// Arguments is the agent's command line, where the system shows it.
func (x Exchange) Arguments() []string { return agentArguments(x.parent) }

func agentArguments(parent int) []string {
	_, argv := findAgent(parent)
	return argv
}

// findAgent finds what no event says: the agent is the hook's nearest ancestor that is no shell.
func findAgent(parent int) (pid int, argv []string) {
	const mostShells = 3
	for range mostShells {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", parent))
		if err != nil {
			return 0, nil
		}
		argv := strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00")
		if !slices.Contains([]string{"sh", "bash", "dash", "zsh", "fish"}, filepath.Base(argv[0])) {
			return parent, argv
		}
		parent = parentOf(parent)
	}
	return 0, nil
}

func parentOf(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // a process that has ended has no parent
	_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
	number, _, _ := strings.Cut(rest, "\n")
	parent, _ := strconv.Atoi(number)
	return parent
}

// FolderNamer is a dialect whose command line names added folders in a way of its own.
type FolderNamer interface {
	AddedFolders(argv []string) []string
}

func addedFolders(dialect Dialect, argv []string) []string {
	if namer, ok := dialect.(FolderNamer); ok {
		return namer.AddedFolders(argv)
	}
	return OptionValues(argv, "--add-dir")
}

// OptionValues takes every word up to the next option, as Claude Code does.
func OptionValues(argv []string, names ...string) (values []string) {
	taking := false
	for _, word := range argv {
		name, attached, isAttached := strings.Cut(word, "=")
		switch {
		case word == "--":
			return values
		case isAttached && slices.Contains(names, name):
			values = append(values, attached)
			taking = false
		case strings.HasPrefix(word, "-"):
			taking = slices.Contains(names, word)
		case taking:
			values = append(values, word)
		}
	}
	return values
}

// OptionsNamed picks the options that take one value out of a command line. It returns each name, and then its value.
func OptionsNamed(argv []string, names ...string) (words []string) {
	options := agent.Options(argv)
	for i := 0; i < len(options); i++ {
		for _, name := range names {
			rest, isNamed := strings.CutPrefix(options[i], name)
			isShort := len(name) == len("-c")
			switch {
			case !isNamed:
				continue
			case rest == "" && i+1 < len(options):
				i++
				words = append(words, name, options[i])
			case strings.HasPrefix(rest, "="), isShort && rest != "":
				words = append(words, name, strings.TrimPrefix(rest, "="))
			default:
				continue
			}
			break
		}
	}
	return words
}

// SingleValues returns only the values of [OptionsNamed].
func SingleValues(argv []string, names ...string) (values []string) {
	for option := range slices.Chunk(OptionsNamed(argv, names...), 2) {
		values = append(values, option[1])
	}
	return values
}
