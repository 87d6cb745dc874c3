package hook

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// addedFolders returns what the agent was given with --add-dir. No event says
// so, but the agent is the hook's nearest ancestor that is no shell.
func addedFolders(parent int) []string {
	const mostShells = 3
	for range mostShells {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", parent))
		if err != nil {
			return nil
		}
		argv := strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00")
		if !slices.Contains([]string{"sh", "bash", "dash", "zsh", "fish"}, filepath.Base(argv[0])) {
			return foldersIn(argv)
		}
		parent = parentOf(parent)
	}
	return nil
}

func parentOf(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // a process that has ended has no parent
	_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
	number, _, _ := strings.Cut(rest, "\n")
	parent, _ := strconv.Atoi(number)
	return parent
}

// foldersIn takes every word up to the next option, as Claude Code does.
func foldersIn(argv []string) (folders []string) {
	adding := false
	for _, word := range argv {
		attached, isAttached := strings.CutPrefix(word, "--add-dir=")
		switch {
		case word == "--":
			return folders
		case isAttached:
			folders = append(folders, attached)
			adding = false
		case strings.HasPrefix(word, "-"):
			adding = word == "--add-dir"
		case adding:
			folders = append(folders, word)
		}
	}
	return folders
}
