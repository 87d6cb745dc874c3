package claude

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/agent"
	"picket/internal/agent/setup"
	"picket/internal/base/strictjson"
)

// modelSettings is what Claude Code's settings say of its way to the model.
type modelSettings struct {
	env    map[string]string
	helper string
}

func (m *modelSettings) add(settings map[string]any) {
	for name, value := range member(settings, "env") {
		text, isText := value.(string)
		if !isText {
			encoded, _ := strictjson.Marshal(value) // it came from JSON
			text = string(encoded)
		}
		m.env[name] = text
	}
	if helper, ok := settings[keyHelper].(string); ok {
		m.helper = helper
	}
}

func readModelSettings(paths ...string) modelSettings {
	settings := modelSettings{env: map[string]string{}}
	for _, path := range paths {
		settings.add(readObject(path))
	}
	return settings
}

func folderOf(start agent.Start) string {
	folder := cmp.Or(start.Env["CLAUDE_CONFIG_DIR"], filepath.Join(start.Where.Dirs.User, ".claude"))
	return setup.Absolute(start.Where.Cwd, folder)
}

func userSettings(start agent.Start) string { return filepath.Join(folderOf(start), "settings.json") }

func passCommand(passFile string) string { return "cat " + setup.Quote(passFile) }

func isPassCommand(command string) bool {
	return strings.HasPrefix(command, "cat ") && strings.HasSuffix(strings.TrimSuffix(command, "'"), "/wire/pass")
}

// projectSettings parts the project's files into those that the person wrote and the others.
func projectSettings(start agent.Start) (own, others []string) {
	for _, folder := range slices.Compact([]string{start.Where.Project, start.Where.Cwd}) {
		shared := filepath.Join(folder, ".claude", "settings.json")
		if shared != userSettings(start) {
			others = append(others, shared)
		}
		local := filepath.Join(folder, ".claude", "settings.local.json")
		if start.IsOwn != nil && start.IsOwn(local) {
			own = append(own, local)
		} else {
			others = append(others, local)
		}
	}
	return own, others
}

// ownSettings leaves out what may have come with a repository.
func ownSettings(start agent.Start) modelSettings {
	local, _ := projectSettings(start)
	settings := readModelSettings(append([]string{userSettings(start)}, local...)...)
	if given, _, err := takeSettings(start.Args); err == nil { // a launch reports the error
		settings.add(given)
	}
	return settings
}
