package codex

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"

	"picket/internal/agent/hook"
	"picket/internal/agent/transcript"
	"picket/internal/base/strictjson"
	"picket/internal/core/call"
)

// Vets implements [hook.Dialect]. By itself Codex runs a read-only tool, and asks about or refuses any other.
func (Adapter) Vets(x hook.Exchange) bool {
	user := hook.ReadSettings(filepath.Join(x.UserFolder("CODEX_HOME", ".codex"), "config.toml"))
	byUser, _ := approves(user, x.Tool) // a file that cannot be read approves nothing
	if byUser {
		return true
	}
	byRepository := false
	for _, folder := range x.ProjectFolders() {
		// "Don't ask again" is saved in the file that lists the server.
		path := filepath.Join(folder, ".codex", "config.toml")
		approved, err := approves(hook.ReadSettings(path), x.Tool)
		if err == nil && !approved {
			continue
		}
		isShipped, unreadable := approves(x.Shipped(path), x.Tool)
		isPersons := !isShipped && unreadable == nil
		if approved && isPersons {
			return true
		}
		byRepository = true
	}
	return !byRepository && !runsAnyTool(x)
}

// runsAnyTool reports whether Codex has neither approvals nor a sandbox.
func runsAnyTool(x hook.Exchange) bool {
	return x.Mode == "bypassPermissions" && !isSandboxed(x.Transcript)
}

// approves reports whether a config.toml lets an MCP tool run unasked.
func approves(text, tool string) (bool, error) {
	var config struct {
		Servers map[string]struct {
			Mode  string `toml:"default_tools_approval_mode"`
			Tools map[string]struct {
				Mode string `toml:"approval_mode"`
			} `toml:"tools"`
		} `toml:"mcp_servers"`
	}
	if err := toml.Unmarshal([]byte(text), &config); err != nil {
		return false, err
	}
	for name, server := range config.Servers {
		own, isOwn := strings.CutPrefix(plainName(tool), call.MCPPrefix+plainName(name)+"__")
		if !isOwn {
			continue
		}
		mode := server.Mode
		for name, settings := range server.Tools {
			if plainName(name) == own && settings.Mode != "" {
				mode = settings.Mode
			}
		}
		if mode == "approve" {
			return true, nil
		}
	}
	return false, nil
}

var unusual = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\W`) })

// plainName is a server's or a tool's name as Codex gives it to the model.
func plainName(name string) string { return unusual().ReplaceAllString(name, "_") }

// isSandboxed reports whether the latest turn has Codex's sandbox. Where Codex may not ask, it then
// refuses what it would have asked about; with no sandbox it runs that. Only the session file tells.
func isSandboxed(path string) bool {
	sandbox := latestSandbox(path)
	return sandbox == "read-only" || sandbox == "workspace-write"
}

// latestSandbox is empty if the end of the session file does not say. A short look does for most turns.
func latestSandbox(path string) string {
	if sandbox := sandboxInTail(path, 256<<10); sandbox != "" {
		return sandbox
	}
	return sandboxInTail(path, 8<<20)
}

func sandboxInTail(path string, maxTail int64) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-maxTail, io.SeekEnd) // a shorter file is read from its start
	tail, _ := io.ReadAll(io.LimitReader(file, maxTail))

	sandbox := ""
	for line := range bytes.Lines(tail) {
		var entry map[string]any
		if !bytes.Contains(line, []byte(`"turn_context"`)) || strictjson.Unmarshal(line, &entry) != nil {
			continue
		}
		if entry["type"] == "turn_context" {
			sandbox = transcript.Member[string](entry, "payload", "sandbox_policy", "type")
		}
	}
	return sandbox
}
