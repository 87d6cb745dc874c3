package codex

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"picket/internal/agent"
	"picket/internal/agent/hook"
)

const (
	builtInProvider = "openai"
	// heldProvider is a copy of the person's provider that sends the pass.
	heldProvider = "picket"
)

type table = map[string]any

// provider is the one that Codex would use.
type provider struct {
	id      string
	baseURL string // empty if it is Codex's own
	table   table
}

// chosenProvider lays the profile and the options over the text of the user's config.toml.
// Codex takes no provider from a project's.
func chosenProvider(start agent.Start, text string) provider {
	config := parseTable(text)
	options := agent.Options(start.Args)
	overrides := table{}
	for _, setting := range settingsIn(options) {
		overlay(overrides, parseSetting(setting))
	}
	profile := cmp.Or(textAt(overrides, "profile"), textAt(config, "profile"))
	if named := hook.OptionValues(options, "--profile", "-p"); named != nil {
		profile = named[0]
	}
	if profile != "" {
		overlay(config, tableAt(tableAt(config, "profiles"), profile))
		overlay(config, parseTable(hook.ReadSettings(filepath.Join(folderOf(start), profile+".config.toml"))))
	}
	overlay(config, overrides)

	chosen := provider{id: cmp.Or(textAt(config, "model_provider"), builtInProvider)}
	switch {
	case slices.Contains(options, "--oss"):
		chosen.id = "oss"
	case chosen.id == builtInProvider:
		chosen.baseURL = textAt(config, "openai_base_url")
	default:
		chosen.table = tableAt(tableAt(config, "model_providers"), chosen.id)
		chosen.baseURL = textAt(chosen.table, "base_url")
	}
	return chosen
}

// ownProvider is the one that Codex would use without the lines that init wrote.
func ownProvider(start agent.Start, text string) provider {
	return chosenProvider(start, withoutWire(text))
}

func (p provider) baseURLKey() string {
	if p.id == builtInProvider {
		return "openai_base_url"
	}
	return "model_providers." + p.id + ".base_url"
}

// heldSettings choose a copy of the provider that asks a command for its key.
func (p provider) heldSettings(detour agent.Detour) ([]string, error) {
	held := table{"name": "OpenAI", "wire_api": "responses"}
	maps.Copy(held, p.table)
	for _, key := range []string{"env_key", "env_key_instructions", "requires_openai_auth"} {
		delete(held, key)
	}
	held["base_url"] = detour.BaseURL
	held["auth"] = table{"command": "/bin/cat", "args": []string{detour.PassFile}}
	var text strings.Builder
	err := toml.NewEncoder(&text).SetTablesInline(true).Encode(table{heldProvider: held})
	return []string{
		"model_providers." + strings.TrimSpace(text.String()),
		"model_provider = " + quote(heldProvider),
	}, err
}

// settingsIn returns the value of each -c.
func settingsIn(options []string) (settings []string) {
	for i, option := range options {
		name, value := splitOption(option)
		if name == "" || name == "--disable" {
			continue
		}
		if value == "" && i+1 < len(options) {
			value = options[i+1]
		}
		settings = append(settings, value)
	}
	return settings
}

// parseSetting takes a value that is not TOML for a string, as Codex does.
func parseSetting(setting string) table {
	if parsed := parseTable(setting); len(parsed) > 0 {
		return parsed
	}
	key, value, _ := strings.Cut(setting, "=")
	return parseTable(key + "=" + quote(strings.TrimSpace(value)))
}

func parseTable(text string) table {
	parsed := table{}
	if toml.Unmarshal([]byte(text), &parsed) != nil {
		return table{} // Codex does not start with it
	}
	return parsed
}

func overlay(below, above table) {
	for key, value := range above {
		inner, isTable := value.(table)
		if isTable && tableAt(below, key) != nil {
			overlay(tableAt(below, key), inner)
		} else {
			below[key] = value
		}
	}
}

func tableAt(t table, key string) table {
	inner, _ := t[key].(table)
	return inner
}

func textAt(t table, key string) string {
	text, _ := t[key].(string)
	return text
}
