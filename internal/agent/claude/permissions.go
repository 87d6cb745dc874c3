package claude

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"picket/internal/agent/hook"
	"picket/internal/base/strictjson"
)

// reviewingModes are those in which Claude Code asks about, refuses or reviews a tool that no rule of its own allows.
var reviewingModes = []string{"default", "acceptEdits", "plan", "dontAsk", "auto"}

// Vets implements [hook.Dialect].
func (Adapter) Vets(x hook.Exchange) bool {
	if anyAllows(usersSettings(x), x.Tool) || namedIn(allowedTools(x), x.Tool) {
		return true
	}
	byRepository := false
	for _, folder := range x.ProjectFolders() {
		// "Don't ask again" is saved in this file, but a repository can bring one too.
		local := filepath.Join(folder, ".claude", "settings.local.json")
		if mayAllow(hook.ReadSettings(local), x.Tool) {
			isShipped := mayAllow(x.Shipped(local), x.Tool)
			if !isShipped && allows(hook.ReadSettings(local), x.Tool) {
				return true
			}
			byRepository = byRepository || isShipped
		}
		shared := hook.ReadSettings(filepath.Join(folder, ".claude", "settings.json"))
		byRepository = byRepository || mayAllow(shared, x.Tool) || skillsAllow(folder, x.Tool)
	}
	return slices.Contains(reviewingModes, x.Mode) && !byRepository
}

func usersSettings(x hook.Exchange) (texts []string) {
	for _, path := range append(slices.Clone(managedSettings), filepath.Join(userFolder(x), "settings.json")) {
		texts = append(texts, hook.ReadSettings(path))
	}
	return texts
}

func allowedTools(x hook.Exchange) string {
	return strings.Join(hook.OptionValues(x.Arguments(), "--allowedTools", "--allowed-tools"), ",")
}

func allowRules(text string) ([]string, error) {
	var settings struct {
		Permissions struct {
			Allow []string `json:"allow"`
		} `json:"permissions"`
	}
	err := strictjson.Unmarshal([]byte(text), &settings)
	return settings.Permissions.Allow, err
}

func allows(settings, tool string) bool {
	rules, err := allowRules(settings)
	return err == nil && slices.ContainsFunc(rules, func(rule string) bool { return covers(rule, tool) })
}

func anyAllows(settings []string, tool string) bool {
	return slices.ContainsFunc(settings, func(text string) bool { return allows(text, tool) })
}

// mayAllow also counts settings that Picket cannot read, since Claude Code is more lenient.
func mayAllow(settings, tool string) bool {
	rules, err := allowRules(settings)
	if err != nil {
		return strings.TrimSpace(settings) != ""
	}
	return slices.ContainsFunc(rules, func(rule string) bool {
		name, _, _ := strings.Cut(rule, "(")
		return covers(strings.TrimSpace(name), tool)
	})
}

// covers reports whether a permission rule names an MCP tool, or its server.
func covers(rule, tool string) bool {
	matches, _ := path.Match(rule, tool)
	isServer := strings.Count(rule, "__") == 1 && strings.HasPrefix(tool, rule+"__")
	return matches || isServer
}

// namedIn looks through a list of rules in any notation. The * of a rule like Bash(git *) names no tool.
func namedIn(list, tool string) bool {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,[]"'():`, r) }
	return slices.ContainsFunc(strings.FieldsFunc(list, isSeparator), func(rule string) bool {
		return strings.HasPrefix(rule, "mcp__") && covers(rule, tool)
	})
}

// skillsAllow looks at a project's skills and commands, each of which can allow tools while it is in use.
func skillsAllow(folder, tool string) bool {
	for _, pattern := range []string{"skills/*/SKILL.md", "commands/*.md", "commands/*/*.md"} {
		claude := os.DirFS(filepath.Join(folder, ".claude"))
		names, _ := fs.Glob(claude, pattern) // the pattern is valid
		for _, name := range names {
			text := hook.ReadSettings(filepath.Join(folder, ".claude", name))
			header, _, _ := strings.Cut(text, "\n---")
			if strings.Contains(header, "allowed-tools") && namedIn(header, tool) {
				return true
			}
		}
	}
	return false
}
