package home

import (
	"path/filepath"
	"slices"
)

const (
	sandboxIndexes = "sandbox"
	report         = "picket-report.html"
)

// stateNames lists the files and folders that hold Picket's state.
var stateNames = []string{
	"key",
	"trusted",
	LastGood,
	sandboxIndexes,
	report,
	"picket.db",
	"picket.db-wal",
	"picket.db-shm",
	"picket.sock",
	ShellPrefix,
	"prefix",
	"gemini-restored",
	Wire,
	Hints,
	"uses-postgresql",
	"daemon.lock",
	"undo",
	"connected",
	"launch",
	"subagents",
	"pi",
}

// LastGood names the folder that keeps the last version of each policy file that loaded.
const LastGood = "last-good"

// Hints names the folder that remembers which MCP tools are read-only.
const Hints = "hints"

// ShellPrefix names the link through which Claude Code starts its commands.
const ShellPrefix = "picket-shell"

// Wire names the folder with the address of the proxy for model requests.
const Wire = "wire"

// SandboxIndexes is the folder in which the sandbox remembers what it found in each project.
func (d Dirs) SandboxIndexes() string { return filepath.Join(d.State, sandboxIndexes) }

// Report is where `picket report` writes its page.
func (d Dirs) Report() string { return filepath.Join(d.State, report) }

// OwnPaths returns what is Picket's in one of its folders. That is the whole
// folder, unless it holds one of the folders in which the user works.
func OwnPaths(dir string, workFolders ...string) []string {
	holdsWork := slices.ContainsFunc(workFolders, func(folder string) bool { return Within(folder, dir) })
	if !holdsWork {
		return []string{dir}
	}
	var paths []string
	for _, name := range stateNames {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}
