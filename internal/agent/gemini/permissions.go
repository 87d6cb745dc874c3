package gemini

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"picket/internal/agent/hook"
	"picket/internal/agent/transcript"
	"picket/internal/core/call"
)

// canAsk reports whether a hook's ask is safe. With nobody to answer, Gemini CLI ends
// without a word. And an ask takes the place of a denial by the person's own rules.
func (r running) canAsk() bool { return r.hasDialog() && !r.mayDeny() }

func (r running) hasDialog() bool {
	isCI := r.env["CI"] == "true" || r.env["GITHUB_ACTIONS"] == "true"
	if isCI || r.hasFlag("--prompt", "p") {
		return false
	}
	return r.isTerminal(0) && r.isTerminal(1)
}

func (r running) isTerminal(stream int) bool {
	target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", r.ID, stream)) // what is not shown is no terminal
	return strings.HasPrefix(target, "/dev/pts/") || strings.HasPrefix(target, "/dev/tty")
}

func (r running) mayDeny() bool {
	if r.hasFlag("--policy", "") || r.hasFlag("--admin-policy", "") {
		return true
	}
	for _, file := range r.files() {
		read := readSettings(file)
		isSet := func(key string) bool { return len(slices.DeleteFunc(read.list(key), isBackstopEntry)) > 0 }
		if slices.ContainsFunc([]string{"tools.exclude", "tools.core", "policyPaths", "adminPolicyPaths"}, isSet) {
			return true
		}
	}
	return slices.ContainsFunc(r.policyRules(), func(rule policyRule) bool { return rule.Decision == "deny" })
}

// policyRule is a rule of Gemini CLI's own.
type policyRule struct {
	Tool     any    `toml:"toolName"` // a name, or a list
	Server   string `toml:"mcpName"`
	Decision string `toml:"decision"`
}

// policyRules returns those of the person and of an administrator.
func (r running) policyRules() (rules []policyRule) {
	for _, folder := range []string{r.userFolder(), systemFolder()} {
		names, _ := fs.Glob(os.DirFS(folder), "policies/*.toml") // the pattern is valid
		for _, name := range names {
			var file struct {
				Rules []policyRule `toml:"rule"`
			}
			if toml.Unmarshal([]byte(hook.ReadSettings(filepath.Join(folder, name))), &file) == nil {
				rules = append(rules, file.Rules...)
			}
		}
	}
	return rules
}

type mcpTool struct{ server, name string }

// Vets implements [hook.Dialect]. Outside yolo mode, Gemini CLI asks about any MCP tool that nobody has allowed.
func (Adapter) Vets(x hook.Exchange) bool {
	server, name, _ := strings.Cut(strings.TrimPrefix(x.Tool, call.MCPPrefix), "__")
	tool := mcpTool{server, name}
	r := runningOf(x)
	project := settingsIn(x.Cwd)
	shipped, err := parseSettings(x.Shipped(project))
	if project != r.userFile() && (err != nil || tool.allowedBy(shipped)) {
		return r.personAllows(tool, r.userFile())
	}
	return !r.isYolo() || r.personAllows(tool, r.files()...)
}

func (r running) isYolo() bool {
	return r.hasFlag("--yolo", "y") || slices.Contains(r.flagValues("--approval-mode"), "yolo")
}

func (r running) personAllows(tool mcpTool, files ...string) bool {
	switch {
	case slices.ContainsFunc(files, func(file string) bool { return tool.allowedBy(readSettings(file)) }):
		return true
	case slices.Contains(r.flagValues("--allowed-mcp-server-names"), tool.server):
		return true
	}
	return tool.isIn(r.flagValues("--allowed-tools")) || slices.ContainsFunc(r.policyRules(), tool.allowedByRule)
}

func (t mcpTool) allowedBy(s settings) bool {
	trust := transcript.Member[any](s.get("mcpServers"), t.server, "trust")
	servers := s.list("mcp.allowed")
	switch {
	case isOn(trust), isOn(s.get("mcp.autoAllowInHeadless")):
		return true
	case slices.Contains(servers, t.server), slices.Contains(servers, "*"):
		return true
	}
	return t.isIn(s.list("tools.allowed")) || t.isIn(s.list("tools.core"))
}

func (t mcpTool) allowedByRule(rule policyRule) bool {
	names := settings{"names": rule.Tool}.list("names")
	if name, ok := rule.Tool.(string); ok {
		names = []string{name}
	}
	isForServer := rule.Server == "" || rule.Server == "*" || rule.Server == t.server
	isForTool := rule.Tool == nil || slices.Contains(names, t.name) || t.isIn(names)
	return rule.Decision == "allow" && isForServer && isForTool
}

func (t mcpTool) isIn(patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, "mcp_"+t.server+"_"+t.name) // a bad pattern matches nothing
		return matches
	})
}

// isOn also counts a text, since Gemini CLI fills variables in and then converts it.
func isOn(value any) bool { return value != nil && value != false && value != "false" }
