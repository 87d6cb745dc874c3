package claude

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/base/strictjson"
)

// shellSettings is what Claude Code's settings say of its commands, once they are merged.
type shellSettings struct {
	sandbox      bool
	sandboxFrom  string // the file that has the last word on it
	usersSandbox bool
	prefix       string
	prefixFrom   string // the file that has the last word on it
	usersPrefix  string
}

type writtenShellSettings struct {
	Env     map[string]any `json:"env"`
	Sandbox struct {
		Enabled *bool `json:"enabled"`
	} `json:"sandbox"`
}

func parseShellSettings(text string) (written writtenShellSettings) {
	if text == "" || strictjson.Unmarshal([]byte(text), &written) != nil {
		return writtenShellSettings{} // Claude Code skips such a file too
	}
	return written
}

func prefixIn(text string) string {
	prefix, _ := parseShellSettings(text).Env[prefixVariable].(string)
	return prefix
}

// readShellSettings takes the weakest source first. Each of given is a value of --settings: a path, or JSON.
func readShellSettings(userFolder, projectFolder string, given []string) (merged shellSettings) {
	sources := []string{
		filepath.Join(userFolder, "settings.json"),
		filepath.Join(projectFolder, ".claude", "settings.json"),
		filepath.Join(projectFolder, ".claude", "settings.local.json"),
	}
	for i, source := range slices.Concat(sources, given, managedSettings) {
		text := source
		if !strings.HasPrefix(strings.TrimSpace(source), "{") {
			text = hook.ReadSettings(setup.Absolute(projectFolder, source))
		}
		written := parseShellSettings(text)
		if written.Sandbox.Enabled != nil {
			merged.sandbox = *written.Sandbox.Enabled
			merged.sandboxFrom = source
		}
		if prefix, ok := written.Env[prefixVariable].(string); ok {
			merged.prefix = prefix
			merged.prefixFrom = source
		}
		if i == 0 {
			merged.usersPrefix = merged.prefix
			merged.usersSandbox = merged.sandbox
		}
	}
	return merged
}

// sandboxHolds is false where Claude Code lacks the programs for its sandbox, since it then carries on without.
func (s shellSettings) sandboxHolds(searchPath string) bool {
	if !s.sandbox || runtime.GOOS != "linux" {
		return s.sandbox
	}
	return isOnPath("bwrap", searchPath) && isOnPath("socat", searchPath)
}

func isOnPath(program, searchPath string) bool {
	return slices.ContainsFunc(filepath.SplitList(searchPath), func(folder string) bool {
		_, err := os.Stat(filepath.Join(folder, program))
		return err == nil
	})
}
