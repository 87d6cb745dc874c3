package claude

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/base/home"
	"picket/internal/base/strictjson"
	"picket/internal/core/call"
)

var _ hook.Hinted = Adapter{}

// RunsUnvettedTools implements [hook.Hinted]. The event that starts a session does not name the mode.
func (Adapter) RunsUnvettedTools(x hook.Exchange) bool {
	mayBypass := func(text string) bool {
		return strings.Contains(text, "bypassPermissions") || strings.Contains(text, "dangerously-skip-permissions")
	}
	given, _, _ := takeSettings(x.Arguments()) // Claude Code does not start with settings that it cannot read
	if slices.ContainsFunc(slices.Concat(x.Arguments(), usersSettings(x), []string{fmt.Sprint(given)}), mayBypass) {
		return true
	}
	return slices.ContainsFunc(x.ProjectFolders(), func(folder string) bool {
		shared := hook.ReadSettings(filepath.Join(folder, ".claude", "settings.json"))
		local := hook.ReadSettings(filepath.Join(folder, ".claude", "settings.local.json"))
		return mayBypass(shared+local) || strings.Contains(shared, call.MCPPrefix)
	})
}

// Servers implements [hook.Hinted].
func (Adapter) Servers(x hook.Exchange) string {
	folder := cmp.Or(x.Env["CLAUDE_CONFIG_DIR"], x.Home())
	state := readObject(filepath.Join(folder, ".claude.json"))
	sources := []map[string]any{member(state, "mcpServers"), projectsServers(x)}
	for _, project := range []string{x.GuardSession().Cwd(), x.Project(), home.MainTree(x.Project())} {
		sources = append(sources, member(member(member(state, "projects"), project), "mcpServers"))
	}
	sources = append(sources, member(readObject(filepath.Join(userFolder(x), "settings.json")), "enabledPlugins"))

	var servers strings.Builder
	for _, source := range sources {
		if len(source) > 0 {
			fmt.Fprintln(&servers, source) // which sorts the names
		}
	}
	for _, given := range hook.OptionValues(x.Arguments(), "--mcp-config", "--plugin-dir") {
		fmt.Fprintln(&servers, given, hook.ReadSettings(setup.Absolute(x.GuardSession().Cwd(), given)))
	}
	if state["oauthAccount"] != nil {
		servers.WriteString("the connectors of a login")
	}
	return servers.String()
}

// projectsServers are those in .mcp.json, here and in each folder above.
func projectsServers(x hook.Exchange) map[string]any {
	servers := map[string]any{}
	for folder := x.GuardSession().Cwd(); ; folder = filepath.Dir(folder) {
		for name, server := range member(readObject(filepath.Join(folder, ".mcp.json")), "mcpServers") {
			servers[name] = []any{servers[name], server}
		}
		if folder == filepath.Dir(folder) {
			return servers
		}
	}
}

// unapprovedServers lists those of a project that a terminal session starts only once the person has
// agreed. A second process has no terminal, and so would start them all.
func unapprovedServers(x hook.Exchange) (names []any) {
	options := agent.Options(x.Arguments())
	if isHeadless(options) {
		return nil
	}
	persons := []map[string]any{readObject(filepath.Join(userFolder(x), "settings.json"))}
	for _, folder := range x.ProjectFolders() {
		local := filepath.Join(folder, ".claude", "settings.local.json")
		if x.Shipped(local) == "" {
			persons = append(persons, readObject(local))
		}
	}
	for name := range projectsServers(x) {
		approves := func(settings map[string]any) bool {
			enabled, _ := settings["enabledMcpjsonServers"].([]any)
			return settings["enableAllProjectMcpServers"] == true || slices.Contains(enabled, any(name))
		}
		if !slices.ContainsFunc(persons, approves) {
			names = append(names, name)
		}
	}
	return names
}

const askForStatus = `{"type":"control_request","request_id":"picket","request":{"subtype":"mcp_status"}}`

// Inquiry implements [hook.Hinted].
func (Adapter) Inquiry(x hook.Exchange) (hook.Inquiry, error) {
	argv := x.Arguments()
	settings, _, err := takeSettings(argv)
	if err != nil {
		return hook.Inquiry{}, err
	}
	settings["disableAllHooks"] = true
	disabled, _ := settings["disabledMcpjsonServers"].([]any)
	settings["disabledMcpjsonServers"] = append(unapprovedServers(x), disabled...)
	path, err := saveSettings(x.GuardSession().Guard().Dirs, settings)
	if err != nil {
		return hook.Inquiry{}, err
	}

	args := []string{
		"--print", "--input-format=stream-json", "--output-format=stream-json", "--verbose",
		"--no-session-persistence", "--settings=" + path,
	}
	for _, value := range hook.OptionValues(argv, "--mcp-config") {
		args = append(args, "--mcp-config="+value)
	}
	args = append(args, hook.OptionsNamed(argv, "--setting-sources", "--plugin-dir")...)
	if slices.Contains(agent.Options(argv), "--strict-mcp-config") {
		args = append(args, "--strict-mcp-config")
	}
	return hook.Inquiry{Args: args, Opening: askForStatus, Hear: hearStatus}, nil
}

type serverStatus struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Tools  []struct {
		Name        string `json:"name"`
		Annotations struct {
			ReadOnly bool `json:"readOnly"`
		} `json:"annotations"`
	} `json:"tools"`
}

// hearStatus asks again while a server is starting.
func hearStatus(line []byte, hints hook.Hints) (next string, isComplete bool) {
	const askEvery = 200 * time.Millisecond
	var answer struct {
		Type  string `json:"type"`
		Outer struct {
			Inner struct {
				Servers []serverStatus `json:"mcpServers"`
			} `json:"response"`
		} `json:"response"`
	}
	if strictjson.Unmarshal(line, &answer) != nil || answer.Type != "control_response" {
		return "", false
	}
	servers := answer.Outer.Inner.Servers
	unusual := regexp.MustCompile(`[^\w-]`)
	for _, server := range servers {
		for _, tool := range server.Tools {
			name := unusual.ReplaceAllString(call.MCPPrefix+server.Name+"__"+tool.Name, "_")
			hints.Add(name, tool.Annotations.ReadOnly)
		}
	}
	if !slices.ContainsFunc(servers, func(server serverStatus) bool { return server.Status == "pending" }) {
		return "", true
	}
	time.Sleep(askEvery)
	return askForStatus, false
}
