package codex

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"picket/internal/agent/hook"
	"picket/internal/base/strictjson"
	"picket/internal/core/call"
)

var _ hook.Hinted = Adapter{}

// RunsUnvettedTools implements [hook.Hinted].
func (Adapter) RunsUnvettedTools(x hook.Exchange) bool {
	approvesSome := func(folder string) bool {
		return strings.Contains(hook.ReadSettings(filepath.Join(folder, ".codex", "config.toml")), "approval_mode")
	}
	return runsAnyTool(x) || slices.ContainsFunc(x.ProjectFolders(), approvesSome)
}

// settingOptions are those of a command line that change which settings hold.
func settingOptions(argv []string) []string {
	return hook.OptionsNamed(argv, "-c", "--config", "--enable", "--disable", "-p", "--profile")
}

// Servers implements [hook.Hinted].
func (Adapter) Servers(x hook.Exchange) string {
	user := x.UserFolder("CODEX_HOME", ".codex")
	files := append(profileFiles(user, x.Arguments()), filepath.Join(user, "config.toml"))
	for _, folder := range x.ProjectFolders() {
		files = append(files, filepath.Join(folder, ".codex", "config.toml"))
	}
	var servers strings.Builder
	for _, file := range files {
		var config struct {
			Servers map[string]any `toml:"mcp_servers"`
			Plugins map[string]any `toml:"plugins"`
		}
		_ = toml.Unmarshal([]byte(hook.ReadSettings(file)), &config) // Codex does not start with such a file
		if len(config.Servers)+len(config.Plugins) > 0 {
			fmt.Fprintln(&servers, config) // which sorts the names
		}
	}
	for _, option := range settingOptions(x.Arguments()) {
		if strings.Contains(option, "mcp_servers") {
			fmt.Fprintln(&servers, option)
		}
	}
	return servers.String()
}

// profileFiles are the files that a command line lays over the user's config.toml.
func profileFiles(folder string, argv []string) (paths []string) {
	for _, name := range hook.SingleValues(argv, "-p", "--profile") {
		paths = append(paths, filepath.Join(folder, name+".config.toml"))
	}
	return paths
}

// Inquiry implements [hook.Hinted]. The second process reads a project's settings only if Codex trusts them.
func (Adapter) Inquiry(x hook.Exchange) (hook.Inquiry, error) {
	if slices.Contains(x.Arguments(), "--ignore-user-config") {
		return hook.Inquiry{}, errors.New("a second process would start servers that this one does not")
	}
	const initialize = `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"picket","version":"1"}}}`
	return hook.Inquiry{
		Args:    append(settingOptions(x.Arguments()), "app-server"),
		Opening: initialize + "\n" + askForServers(nil),
		Hear:    hearServers,
	}, nil
}

func askForServers(cursor *string) string {
	quoted, _ := strictjson.Marshal(cursor) // a string or null
	const request = `{"id":2,"method":"mcpServerStatus/list","params":{"detail":"toolsAndAuthOnly","cursor":%s}}`
	return fmt.Sprintf(request, quoted)
}

type serverStatus struct {
	Name  string `json:"name"`
	Tools map[string]struct {
		Annotations struct {
			ReadOnly bool `json:"readOnlyHint"`
		} `json:"annotations"`
	} `json:"tools"`
}

func hearServers(line []byte, hints hook.Hints) (next string, isComplete bool) {
	var answer struct {
		ID     int `json:"id"`
		Result struct {
			Servers []serverStatus `json:"data"`
			Next    *string        `json:"nextCursor"`
		} `json:"result"`
	}
	if strictjson.Unmarshal(line, &answer) != nil || answer.ID != 2 {
		return "", false
	}
	for _, server := range answer.Result.Servers {
		for name, tool := range server.Tools {
			hints.Add(plainName(call.MCPPrefix+server.Name+"__"+name), tool.Annotations.ReadOnly)
		}
	}
	if answer.Result.Next == nil {
		return "", true
	}
	return askForServers(answer.Result.Next), false
}
